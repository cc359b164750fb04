#include "cli/checks/suite/runner/plan_variables.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/wire.h"

/* Written as hexadecimal digits, which every launcher leaves alone. A variable holds 128 KiB. */
enum { PIECE_BYTES = 16 << 10, LAST_MARK = '.' };
static const char digits[] = "0123456789abcdef";

/* Unlike shk_wire_text(), it keeps every byte. */
static void exact_text_codec(shk_wire_t *wire, char *text, size_t size) {
  uint32_t length = (uint32_t)strlen(text);
  shk_wire_bounded(wire, &length, (uint32_t)size - 1);
  shk_wire_bytes(wire, text, length);
  text[length] = '\0';
}

static void read_word(shk_wire_t *wire, shk_words_t *words) {
  uint32_t length = 0;
  shk_wire_bounded(wire, &length, SHK_MAX_PLAN_BYTES);
  wire->failed = wire->failed || length > wire->size - wire->used;
  if (!wire->failed) {
    shk_words_add(words, "%.*s", (int)length, (const char *)wire->input + wire->used);
    wire->used += length;
  }
}

static void command_codec(shk_wire_t *wire, shk_words_t *words) {
  uint32_t count = (uint32_t)words->count;
  shk_wire_u32(wire, &count);
  for (size_t i = 0; i < words->count; i++) {
    exact_text_codec(wire, words->items[i], SHK_MAX_PLAN_BYTES);
  }
  for (uint32_t i = 0; wire->output == NULL && i < count && !wire->failed; i++) {
    read_word(wire, words);
  }
  wire->failed = wire->failed || count == 0;
}

static void test_codec(shk_wire_t *wire, shk_suite_test_t *test) {
  shk_wire_text(wire, test->name, sizeof test->name);
  command_codec(wire, &test->command);
  shk_wire_bool(wire, &test->is_script);
  exact_text_codec(wire, test->folder, sizeof test->folder);
  shk_wire_bounded(wire, &test->devices, SHK_DEVICES_ALL);
  shk_wire_bounded(wire, &test->reruns, SHK_MAX_RERUNS);
  shk_wire_duration(wire, &test->timeout_ns);
  uint32_t numa = (uint32_t)(test->numa + 1);
  shk_wire_bounded(wire, &numa, UINT16_MAX);
  test->numa = (int32_t)numa - 1;
  exact_text_codec(wire, test->pass, sizeof test->pass);
  exact_text_codec(wire, test->fail, sizeof test->fail);
  exact_text_codec(wire, test->junit, sizeof test->junit);
  shk_wire_bytes(wire, test->skips, sizeof test->skips);
}

/* The last piece is marked, since variables left by an enclosing suite may have higher numbers. */
static void add_pieces(const uint8_t *bytes, size_t size, shk_words_t *entries) {
  shk_text_t piece = {0};
  for (size_t first = 0; first < size; first += PIECE_BYTES) {
    const size_t end = SHK_MIN(first + PIECE_BYTES, size);
    shk_text_clear(&piece);
    for (size_t at = first; at < end; at++) {
      shk_text_add(&piece, "%02x", bytes[at]);
    }
    if (end == size) {
      shk_text_add(&piece, "%c", LAST_MARK);
    }
    shk_words_add(entries, SHK_PLAN_VARIABLE_PREFIX "%zu=%s", first / PIECE_BYTES,
                  shk_text_get(&piece));
  }
  entries->failed = entries->failed || piece.failed;
  shk_text_free(&piece);
}

shk_status_t shk_suite_plan_export(shk_suite_plan_t *plan, shk_words_t *entries,
                                   shk_error_t *error) {
  uint8_t *bytes = malloc(SHK_MAX_PLAN_BYTES);
  if (bytes == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_wire_t wire = shk_wire_writer(bytes, SHK_MAX_PLAN_BYTES);
  for (uint32_t i = 0; i < plan->count; i++) {
    test_codec(&wire, &plan->tests[i]);
  }
  if (!wire.failed) {
    add_pieces(bytes, wire.used, entries);
  }
  free(bytes);
  if (wire.failed) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the tests' names and commands take more than %d KiB; split the suite",
                    SHK_MAX_PLAN_BYTES >> 10);
  }
  return entries->failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
}

/* False if the last piece is missing. */
static bool join_pieces(shk_env_t env, shk_text_t *bytes, uint64_t *digest) {
  for (uint32_t number = 0; number < SHK_MAX_PLAN_BYTES / PIECE_BYTES; number++) {
    char name[64];
    shk_format(name, sizeof name, SHK_PLAN_VARIABLE_PREFIX "%u", number);
    const char *piece = shk_env_get(env, name);
    if (piece == NULL) {
      return false;
    }
    const size_t length = strspn(piece, digits);
    for (size_t at = 0; at + 1 < length; at += 2) {
      const char pair[] = {piece[at], piece[at + 1], '\0'};
      const uint8_t byte = (uint8_t)strtoul(pair, NULL, 16);
      shk_text_add_bytes(bytes, &byte, 1);
      *digest = shk_hash_add(*digest, byte);
    }
    if (piece[length] == LAST_MARK) {
      return !bytes->failed;
    }
  }
  return false;
}

shk_status_t shk_suite_plan_import(shk_env_t env, shk_suite_plan_t *plan, uint64_t *digest,
                                   shk_error_t *error) {
  *digest = 0;
  shk_text_t bytes = {0};
  const bool whole = join_pieces(env, &bytes, digest);
  shk_wire_t wire = shk_wire_reader(shk_text_get(&bytes), bytes.length);
  shk_status_t status = SHK_OK;
  while (whole && status == SHK_OK && !wire.failed && wire.used < wire.size) {
    shk_suite_test_t test = {0};
    test_codec(&wire, &test);
    status = shk_suite_plan_add(plan, &test, error);
  }
  shk_text_free(&bytes);
  SHK_TRY(status);
  return wire.failed || plan->count == 0
             ? SHK_FAIL(error, SHK_ERR_INVALID,
                        "the launcher did not bring the tests (" SHK_PLAN_VARIABLE_PREFIX
                        "*) whole")
             : SHK_OK;
}
