#include "core/import/heading.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "core/base/text.h"
#include "core/config/units.h"

enum { LONGEST_HEADING = 128, MOST_WORDS = 16 };

typedef struct {
  const char *words;
  shk_quantity_t quantity;
  shk_statistic_t statistic;
} meaning_t;

/* "time" has a row of its own, since only a unit tells a latency from a date or a duration. */
static const meaning_t meanings[] = {
    {" time t ", SHK_QUANTITY_OTHER_TIME, SHK_STATISTIC_PLAIN},
    {" latency lat ", SHK_QUANTITY_LATENCY, SHK_STATISTIC_PLAIN},
    {" bandwidth bw busbw throughput ", SHK_QUANTITY_BANDWIDTH, SHK_STATISTIC_PLAIN},
    {" algbw ", SHK_QUANTITY_BANDWIDTH, SHK_STATISTIC_OTHER},
    {" size ", SHK_QUANTITY_SIZE, SHK_STATISTIC_PLAIN},
    {" date timestamp start started end duration elapsed id version expected threshold limit "
     "target "
     "rated nominal stdev stddev std jitter variance cv ",
     SHK_QUANTITY_CONTEXT, SHK_STATISTIC_PLAIN},
    {" median typical p50 ", SHK_QUANTITY_UNKNOWN, SHK_STATISTIC_MEDIAN},
    {" mean avg average ", SHK_QUANTITY_UNKNOWN, SHK_STATISTIC_MEAN},
    {" max maximum peak best worst p90 p95 p999 percentile ", SHK_QUANTITY_UNKNOWN,
     SHK_STATISTIC_OTHER},
    {" min minimum ", SHK_QUANTITY_UNKNOWN, SHK_STATISTIC_MINIMUM},
    {" p99 ", SHK_QUANTITY_UNKNOWN, SHK_STATISTIC_P99},
    {" in message msg bus ", SHK_QUANTITY_UNKNOWN, SHK_STATISTIC_PLAIN},
};

/* What the words have said so far. The heading's quantity is that of its name. */
typedef struct {
  shk_heading_t heading;
  shk_quantity_t of_unit;
} reading_t;

static const meaning_t *find_meaning(const char *word, size_t length) {
  char key[LONGEST_HEADING + 2];
  shk_format(key, sizeof key, " %.*s ", (int)length, word);
  for (size_t i = 0; i < SHK_COUNT_OF(meanings); i++) {
    if (strcasestr(meanings[i].words, key) != NULL) {
      return &meanings[i];
    }
  }
  return NULL;
}

static bool ends_with(const char *word, const char *end) {
  return strlen(word) >= strlen(end) && strcasecmp(word + strlen(word) - strlen(end), end) == 0;
}

/* The word is "MB" or "Mbytes" if "per second" follows, and else "MBps", "MBs" or "Mbit". */
static bool read_rate(const char *word, bool per_second, reading_t *reading) {
  size_t length = strlen(word);
  if (!per_second && !ends_with(word, "bit")) {
    if (!ends_with(word, "ps") && !ends_with(word, "bs")) {
      return false;
    }
    length -= ends_with(word, "ps") ? 2 : 1;
  }
  const bool has_small_b = length > 0 && word[length - 1] == 'b';
  const bool may_be_bits = has_small_b && islower((unsigned char)word[0]) != 0;
  /* Eight of them, since the parser takes no less than a byte a second. */
  char text[2 * LONGEST_HEADING];
  double rate = 0;
  shk_format(text, sizeof text, "8%.*s%s/s", (int)length - (may_be_bits ? 1 : 0), word,
             may_be_bits ? "B" : "");
  if (shk_parse_rate(text, &rate, NULL) != SHK_OK) {
    return false;
  }
  reading->heading.unit = rate / 8;
  reading->heading.has_small_b = has_small_b && !may_be_bits;
  reading->heading.may_be_bits = may_be_bits;
  reading->of_unit = SHK_QUANTITY_BANDWIDTH;
  return true;
}

static bool read_unit(const char *word, bool per_second, reading_t *reading) {
  if (read_rate(word, per_second, reading)) {
    return true;
  }
  char text[2 * LONGEST_HEADING];
  int64_t time_ns = 0;
  uint64_t bytes = 0;
  const size_t length = strlen(word) - (ends_with(word, "bytes") ? strlen("ytes") : 0);
  shk_format(text, sizeof text, "1%.*s", (int)length, word);
  /* "min" is no minute here. */
  if (!per_second && shk_parse_duration(text, &time_ns, NULL) == SHK_OK && time_ns <= SHK_SECOND) {
    reading->heading.unit = (double)time_ns;
    reading->of_unit = SHK_QUANTITY_LATENCY;
    return true;
  }
  if (!per_second && ends_with(text, "b") &&
      shk_parse_size(text, 1, UINT32_MAX, &bytes, NULL) == SHK_OK) {
    reading->heading.unit = (double)bytes;
    reading->of_unit = SHK_QUANTITY_SIZE;
    return true;
  }
  return false;
}

static void add_meaning(const meaning_t *meaning, shk_heading_t *heading) {
  if (heading->quantity != SHK_QUANTITY_CONTEXT &&
      (meaning->quantity == SHK_QUANTITY_CONTEXT || meaning->quantity > heading->quantity)) {
    heading->quantity = meaning->quantity;
  }
  heading->statistic = SHK_MAX(heading->statistic, meaning->statistic);
}

/* A word may be several run together, with the unit last: "AvgLatencyUs". */
static void read_word(const char *word, bool per_second, reading_t *reading) {
  reading_t tried = *reading;
  while (*word != '\0' && !read_unit(word, per_second, &tried)) {
    size_t length = strlen(word);
    const meaning_t *meaning = find_meaning(word, length);
    while (meaning == NULL && length > 1) {
      meaning = find_meaning(word, --length);
    }
    if (meaning == NULL) {
      reading->heading.has_other_words = true;
      return;
    }
    add_meaning(meaning, &tried.heading);
    word += length;
  }
  *reading = tried;
}

/* Keeps the letters and digits, and spells "micro" as "u": in UTF-8, in Greek or in Latin-1. */
static void copy_words(const char *text, char plain[LONGEST_HEADING]) {
  size_t length = 0;
  for (; *text != '\0' && length + 1 < LONGEST_HEADING; text++) {
    const bool is_micro = *text == '\xB5' || strncmp(text, "\xCE\xBC", 2) == 0;
    text += is_micro && *text == '\xCE' ? 1 : 0;
    plain[length] = (char)(isalnum((unsigned char)*text) ? *text : ' ');
    if (is_micro) {
      plain[length] = 'u';
    }
    length++;
  }
  plain[length] = '\0';
}

static bool is_a_second(const char *word) {
  reading_t reading = {0};
  return read_unit(word, false, &reading) && reading.of_unit == SHK_QUANTITY_LATENCY &&
         (int64_t)reading.heading.unit == SHK_SECOND;
}

/* What the name and the unit say together. */
static shk_quantity_t conclude(const reading_t *reading) {
  const shk_heading_t *heading = &reading->heading;
  const shk_quantity_t named = heading->quantity;
  if (named == SHK_QUANTITY_CONTEXT || named > SHK_QUANTITY_SIZE) {
    return named;
  }
  if (reading->of_unit == SHK_QUANTITY_BANDWIDTH) {
    return SHK_QUANTITY_BANDWIDTH;
  }
  if (reading->of_unit == SHK_QUANTITY_LATENCY) {
    if (heading->unit >= (double)SHK_SECOND) { /* how long the test took */
      return SHK_QUANTITY_CONTEXT;
    }
    return heading->has_other_words ? SHK_QUANTITY_OTHER_TIME : SHK_QUANTITY_LATENCY;
  }
  const bool is_size = named == SHK_QUANTITY_SIZE || reading->of_unit == SHK_QUANTITY_SIZE;
  return is_size && !heading->has_other_words && heading->statistic == SHK_STATISTIC_PLAIN
             ? SHK_QUANTITY_SIZE
             : SHK_QUANTITY_UNKNOWN;
}

shk_heading_t shk_heading_read(const char *text) {
  char plain[LONGEST_HEADING];
  const char *words[MOST_WORDS];
  size_t count = 0;
  char *rest = NULL;
  copy_words(text, plain);
  for (const char *word = strtok_r(plain, " ", &rest); word != NULL && count < MOST_WORDS;
       word = strtok_r(NULL, " ", &rest)) {
    words[count] = word;
    count += strcasecmp(word, "per") == 0 ? 0 : 1;
  }
  reading_t reading = {0};
  for (size_t i = 0; i < count; i++) {
    reading_t as_rate = reading;
    if (i + 1 < count && is_a_second(words[i + 1])) {
      read_word(words[i], true, &as_rate);
    }
    if (as_rate.of_unit == SHK_QUANTITY_BANDWIDTH && reading.of_unit != SHK_QUANTITY_BANDWIDTH) {
      reading = as_rate;
      i++;
    } else {
      read_word(words[i], false, &reading);
    }
  }
  shk_heading_t heading = reading.heading;
  heading.quantity = conclude(&reading);
  heading.unit = heading.quantity == reading.of_unit ? heading.unit : 0;
  return heading;
}
