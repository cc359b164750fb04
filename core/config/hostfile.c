#include "core/config/hostfile.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/suggest.h"
#include "core/config/units.h"

#define BLANKS " \t\r\n\f\v"

/* The first line that gave a host's slots. */
typedef struct {
  uint64_t slots; /* 0: none has */
  size_t line;
} slot_count_t;

typedef struct {
  shk_hostlist_t *hosts;
  slot_count_t *slot_counts; /* one for each host */
  size_t slot_count_capacity;
  size_t names_seen;
  bool counts_add_up; /* as in LSF, where a host may be listed with several counts */
  size_t line;
  uint64_t slots; /* of the current entry; 0 if it gives none */
  uint64_t max_slots;
} reader_t;

static bool is_number(const char *word) {
  return word[strspn(word, "0123456789")] == '\0';
}

static char *skip_blanks(char *text) {
  return text + strspn(text, BLANKS);
}

static void cut_comment(char *line) {
  size_t length = strcspn(line, "#");
  while (length > 0 && strchr(BLANKS, line[length - 1]) != NULL) {
    length--;
  }
  line[length] = '\0';
}

/* Cuts off the next word, or returns NULL. Blanks in brackets, or beside '=' or ',', do not
 * end a word. */
static char *take_word(char **cursor) {
  char *word = skip_blanks(*cursor);
  char *from = word;
  char *to = word;
  bool bracketed = false;
  while (*from != '\0') {
    char *next = bracketed ? from : skip_blanks(from);
    if (next == from) {
      bracketed = *from == '[' || (bracketed && *from != ']');
      *to++ = *from++;
      continue;
    }
    from = next;
    if (*next == '\0' || (strchr("=,", *next) == NULL && strchr("=,", to[-1]) == NULL)) {
      break;
    }
  }
  *cursor = from;
  *to = '\0';
  return to == word ? NULL : word;
}

static shk_status_t set_count(const char *text, uint64_t *count, shk_error_t *error) {
  uint64_t value = 0;
  if (shk_parse_count(text, 1, SHK_MAX_SLOTS, &value, error) != SHK_OK) {
    shk_error_prefix(error, "slot count");
    return SHK_ERR_INVALID;
  }
  if (*count != 0 && *count != value) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "two slot counts, %" PRIu64 " and %" PRIu64, *count,
                    value);
  }
  *count = value;
  return SHK_OK;
}

static shk_status_t read_attribute(reader_t *reader, const char *key, const char *value,
                                   shk_error_t *error) {
  enum { FIRST_MAXIMUM = 3, FIRST_IGNORED = 7 };
  static const char *const keys[] = {
      "slots",     "cpu",       "count",     [FIRST_MAXIMUM] = "max_slots",
      "max-slots", "slots_max", "slots-max", [FIRST_IGNORED] = "binding",
      "ifhn",      "port",      "user",      "username",
      NULL,
  };
  uint32_t index = 0;
  SHK_TRY(shk_parse_choice(key, keys, &index, error));
  if (index >= FIRST_IGNORED) {
    return SHK_OK;
  }
  return set_count(value, index < FIRST_MAXIMUM ? &reader->slots : &reader->max_slots, error);
}

static shk_status_t add_new_host(reader_t *reader, const char *name, shk_error_t *error) {
  if (is_number(name)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s is a number, not a host; give slots as HOST:N or HOST slots=N",
                    shk_quote(name).text);
  }
  const size_t index = shk_hostlist_count(reader->hosts);
  slot_count_t *slot_counts = shk_array_reserve(reader->slot_counts, &reader->slot_count_capacity,
                                                index + 1, sizeof *slot_counts);
  if (slot_counts == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  reader->slot_counts = slot_counts;
  slot_counts[index] = (slot_count_t){0};
  return shk_hostlist_add(reader->hosts, name, error);
}

/* The user of "user@host" is dropped, as that of user= is. */
static shk_status_t add_host(void *context, const char *login, shk_error_t *error) {
  reader_t *reader = context;
  const char *at = strrchr(login, '@');
  const char *name = at == NULL || at == login || at[1] == '\0' ? login : at + 1;
  reader->names_seen++;
  if (reader->names_seen > SHK_MAX_HOSTFILE_NAMES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d names, counting repeats",
                    SHK_MAX_HOSTFILE_NAMES);
  }
  uint32_t index = shk_hostlist_count(reader->hosts);
  if (!shk_hostlist_find(reader->hosts, name, &index)) {
    SHK_TRY(add_new_host(reader, name, error));
  }
  slot_count_t *first_count = &reader->slot_counts[index];
  if (first_count->slots == 0) {
    *first_count = (slot_count_t){.slots = reader->slots, .line = reader->line};
  } else if (reader->slots != 0 && reader->slots != first_count->slots && !reader->counts_add_up) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s has %" PRIu64 " slot%s on line %zu, but %" PRIu64 " on line %zu", name,
                    reader->slots, shk_plural(reader->slots), reader->line, first_count->slots,
                    first_count->line);
  }
  return SHK_OK;
}

/* Hydra's "host:4". A word with more colons is an IPv6 address, or no name at all. */
static shk_status_t cut_slot_suffix(reader_t *reader, char *hosts, shk_error_t *error) {
  char *colon = strchr(hosts, ':');
  if (colon == NULL || strchr(colon + 1, ':') != NULL) {
    return SHK_OK;
  }
  *colon = '\0';
  return set_count(colon + 1, &reader->slots, error);
}

/* Reads HOSTS[:N] [N] [KEY=VALUE...], leaving the first word after it in *word. */
static shk_status_t read_entry(reader_t *reader, char **word, char **cursor, shk_error_t *error) {
  char *hosts = *word;
  reader->slots = 0;
  reader->max_slots = 0;
  SHK_TRY(cut_slot_suffix(reader, hosts, error));
  if (hosts[strspn(hosts, ",")] == '\0' && reader->slots != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a slot count has no host");
  }
  for (*word = take_word(cursor); *word != NULL; *word = take_word(cursor)) {
    char *equals = strchr(*word, '=');
    if (equals != NULL) {
      *equals = '\0';
      SHK_TRY(read_attribute(reader, *word, equals + 1, error));
    } else if (is_number(*word)) {
      SHK_TRY(set_count(*word, &reader->slots, error));
    } else {
      break;
    }
  }
  if (reader->max_slots != 0 && reader->slots > reader->max_slots) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "slots=%" PRIu64 " is more than max_slots=%" PRIu64,
                    reader->slots, reader->max_slots);
  }
  return shk_hostlist_expand(hosts, add_host, reader, error);
}

/* Entries share a line only if each has a count. Otherwise a title, or a line of /etc/hosts, would
 * pass for several hosts. */
static shk_status_t read_line(reader_t *reader, char *line, shk_error_t *error) {
  cut_comment(line);
  char *word = take_word(&line);
  for (bool first = true; word != NULL; first = false) {
    const char *hosts = word;
    SHK_TRY(read_entry(reader, &word, &line, error));
    if (reader->slots == 0 && (word != NULL || !first)) {
      return SHK_FAIL(error, SHK_ERR_INVALID,
                      "unexpected %s: hosts on one line need commas between them or a slot count "
                      "each, and a comment starts with '#'",
                      shk_quote(first ? word : hosts).text);
    }
  }
  return SHK_OK;
}

static shk_status_t read_lines(reader_t *reader, shk_textfile_t *file, shk_error_t *error) {
  for (char *line = shk_textfile_next_line(file); line != NULL;
       line = shk_textfile_next_line(file)) {
    reader->line = file->line;
    const shk_status_t status = read_line(reader, line, error);
    if (status != SHK_OK) {
      if (!reader->counts_add_up) {
        shk_textfile_locate(file, error);
      }
      return status;
    }
  }
  if (shk_hostlist_count(reader->hosts) == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: names no host", file->name);
  }
  return SHK_OK;
}

static shk_status_t parse(shk_textfile_t *file, bool counts_add_up, shk_hostlist_t **out,
                          shk_error_t *error) {
  reader_t reader = {.hosts = shk_hostlist_create(), .counts_add_up = counts_add_up};
  const shk_status_t status =
      reader.hosts == NULL ? SHK_FAIL_NO_MEMORY(error) : read_lines(&reader, file, error);
  free(reader.slot_counts);
  if (status != SHK_OK) {
    shk_hostlist_destroy(reader.hosts);
    reader.hosts = NULL;
  }
  *out = reader.hosts;
  return status;
}

shk_status_t shk_hostfile_parse(shk_textfile_t *file, shk_hostlist_t **out, shk_error_t *error) {
  return parse(file, false, out, error);
}

shk_status_t shk_hostfile_read(const char *path, shk_hostlist_t **out, shk_error_t *error) {
  *out = NULL;
  shk_textfile_t file;
  SHK_TRY(shk_textfile_read(path, SHK_MAX_HOSTFILE_BYTES, &file, error));
  const shk_status_t status = parse(&file, false, out, error);
  shk_textfile_free(&file);
  return status;
}

shk_status_t shk_hostfile_parse_lsf(const char *text, shk_hostlist_t **out, shk_error_t *error) {
  *out = NULL;
  shk_textfile_t file;
  SHK_TRY(shk_textfile_from_bytes("its value", text, strlen(text), &file, error));
  const shk_status_t status = parse(&file, true, out, error);
  shk_textfile_free(&file);
  return status;
}
