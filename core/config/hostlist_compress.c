/* From names to Slurm's notation. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/hostlist.h"

enum { MOST_DIGITS = 18 };

#define NOWHERE SIZE_MAX

static size_t count_digits(const char *text) {
  return strspn(text, "0123456789");
}

/* By value, and then the one with less padding first. */
static int compare_numbers(const char *left, const char *right) {
  const size_t left_zeros = strspn(left, "0");
  const size_t right_zeros = strspn(right, "0");
  const size_t left_digits = count_digits(left + left_zeros);
  const size_t right_digits = count_digits(right + right_zeros);
  if (left_digits != right_digits) {
    return left_digits < right_digits ? -1 : 1;
  }
  const int order = memcmp(left + left_zeros, right + right_zeros, left_digits);
  return order != 0 ? order : (left_zeros > right_zeros) - (left_zeros < right_zeros);
}

int shk_host_name_compare(const char *left, const char *right) {
  for (size_t at = 0;;) {
    const size_t digits = count_digits(left + at);
    const bool numbers = digits > 0 && count_digits(right + at) > 0;
    const int order = numbers ? compare_numbers(left + at, right + at)
                              : (unsigned char)left[at] - (unsigned char)right[at];
    if (order != 0 || left[at] == '\0') {
      return order;
    }
    at += numbers ? digits : 1;
  }
}

static int compare_entries(const void *left, const void *right) {
  return shk_host_name_compare(*(const char *const *)left, *(const char *const *)right);
}

/* Where the number starts, if one number is all that two names differ in. */
static size_t differing_number(const char *left, const char *right) {
  size_t at = 0;
  while (left[at] != '\0' && left[at] == right[at]) {
    at++;
  }
  while (at > 0 && left[at - 1] >= '0' && left[at - 1] <= '9') {
    at--;
  }
  const size_t left_digits = count_digits(left + at);
  const size_t right_digits = count_digits(right + at);
  if (SHK_MIN(left_digits, right_digits) == 0 || SHK_MAX(left_digits, right_digits) > MOST_DIGITS) {
    return NOWHERE;
  }
  return strcmp(left + at + left_digits, right + at + right_digits) == 0 ? at : NOWHERE;
}

/* How many of the first names go in one bracket at `at`. A name that can share a later bracket
 * with the next is left for that one: r1n4,r2n[4-5] rather than r[1-2]n4,r2n5. */
static size_t group_size(const char *const *names, size_t count, size_t at) {
  size_t size = 1;
  while (at != NOWHERE && size < count && differing_number(names[0], names[size]) == at) {
    const size_t next = size + 1 < count ? differing_number(names[size], names[size + 1]) : NOWHERE;
    if (next != NOWHERE && next > at) {
      break;
    }
    size++;
  }
  return size;
}

/* Whether `other` is `first` plus `steps`, with the same zero padding. */
static bool is_steps_after(const char *first, size_t steps, const char *other) {
  char expected[MOST_DIGITS + 2];
  shk_format(expected, sizeof expected, "%0*" PRIu64, (int)count_digits(first),
             (uint64_t)strtoull(first, NULL, 10) + steps);
  const size_t digits = count_digits(other);
  return strlen(expected) == digits && memcmp(expected, other, digits) == 0;
}

static void write_group(const char *const *names, size_t count, size_t at, shk_text_t *out) {
  shk_text_add_bytes(out, names[0], at);
  for (size_t first = 0; first < count;) {
    const char *low = names[first] + at;
    size_t end = first + 1;
    while (end < count && is_steps_after(low, end - first, names[end] + at)) {
      end++;
    }
    shk_text_add(out, "%c%.*s", first == 0 ? '[' : ',', (int)count_digits(low), low);
    if (end - first > 1) {
      const char *high = names[end - 1] + at;
      shk_text_add(out, "-%.*s", (int)count_digits(high), high);
    }
    first = end;
  }
  shk_text_add(out, "]%s", names[0] + at + count_digits(names[0] + at));
}

void shk_hostlist_compress(const shk_hostlist_t *list, shk_text_t *out) {
  const uint32_t count = shk_hostlist_count(list);
  const char **names = (const char **)calloc((size_t)count + 1, sizeof *names);
  if (names == NULL) {
    out->failed = true;
    return;
  }
  for (uint32_t i = 0; i < count; i++) {
    names[i] = shk_hostlist_name(list, i);
  }
  qsort((void *)names, count, sizeof *names, compare_entries);
  for (size_t first = 0; first < count;) {
    const size_t at =
        first + 1 < count ? differing_number(names[first], names[first + 1]) : NOWHERE;
    const size_t size = group_size(names + first, count - first, at);
    shk_text_add(out, "%s%s", first == 0 ? "" : ",", size == 1 ? names[first] : "");
    if (size > 1) {
      write_group(names + first, size, at, out);
    }
    first += size;
  }
  free((void *)names);
}
