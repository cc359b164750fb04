#include "core/config/suggest.h"

#include <string.h>
#include <strings.h>

#include "core/base/text.h"
#include "core/config/quote.h"

enum { LONGEST_WORD = 48, SHORTEST_STEM = 3, LONG_WORD = 6 };

static int folded(char letter) {
  if (letter == '_') {
    return '-';
  }
  return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : (unsigned char)letter;
}

static bool alike(char left, char right) {
  return folded(left) == folded(right);
}

static size_t edit_distance(const char *left, size_t rows, const char *right, size_t columns) {
  size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
  for (size_t i = 0; i <= rows; i++) {
    for (size_t j = 0; j <= columns; j++) {
      size_t least = i + j;
      if (i > 0 && j > 0) {
        least = cost[i - 1][j - 1] + (alike(left[i - 1], right[j - 1]) ? 0 : 1);
        least = SHK_MIN(least, SHK_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
      }
      if (i > 1 && j > 1 && alike(left[i - 1], right[j - 2]) && alike(left[i - 2], right[j - 1])) {
        least = SHK_MIN(least, cost[i - 2][j - 2] + 1);
      }
      cost[i][j] = least;
    }
  }
  return cost[rows][columns];
}

void shk_suggest_consider(shk_suggestion_t *suggestion, const char *candidate) {
  const size_t length = strnlen(suggestion->word, LONGEST_WORD + 1);
  const size_t candidate_length = strlen(candidate);
  if (length > LONGEST_WORD || candidate_length > LONGEST_WORD) {
    return;
  }
  const size_t distance = edit_distance(suggestion->word, length, candidate, candidate_length);
  const size_t shorter = SHK_MIN(length, candidate_length);
  const bool same_stem =
      shorter >= SHORTEST_STEM && strncasecmp(suggestion->word, candidate, shorter) == 0;
  const bool similar = distance * 5 <= SHK_MAX(length, candidate_length) * 2;
  if ((similar || same_stem) && (suggestion->best == NULL || distance < suggestion->distance)) {
    suggestion->best = candidate;
    suggestion->distance = distance;
  }
}

bool shk_suggest_is_near_miss(const shk_suggestion_t *suggestion) {
  if (suggestion->best == NULL) {
    return false;
  }
  const size_t shorter = SHK_MIN(strlen(suggestion->word), strlen(suggestion->best));
  return suggestion->distance <= (shorter > LONG_WORD ? 2U : 1U);
}

void shk_suggest_append(const shk_suggestion_t *suggestion, const char *prefix,
                        shk_error_t *error) {
  if (suggestion->best != NULL && error != NULL) {
    shk_format_append(error->text, sizeof error->text, "; did you mean %s%s?", prefix,
                      suggestion->best);
  }
}

shk_status_t shk_parse_choice(const char *text, const char *const *choices, uint32_t *index,
                              shk_error_t *error) {
  for (uint32_t i = 0; choices[i] != NULL; i++) {
    if (strcasecmp(text, choices[i]) == 0) {
      *index = i;
      return SHK_OK;
    }
  }
  shk_suggestion_t suggestion = {.word = text};
  char listed[SHK_ERROR_SIZE] = "";
  for (uint32_t i = 0; choices[i] != NULL; i++) {
    shk_suggest_consider(&suggestion, choices[i]);
    shk_format_append(listed, sizeof listed, "%s%s", i == 0 ? "" : ", ", choices[i]);
  }
  shk_error_set(error, "%s is not one of %s", shk_quote(text).text, listed);
  shk_suggest_append(&suggestion, "", error);
  return SHK_ERR_INVALID;
}
