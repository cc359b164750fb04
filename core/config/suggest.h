/* Suggests the name that a misspelt word was meant to be. */
#ifndef CORE_CONFIG_SUGGEST_H
#define CORE_CONFIG_SUGGEST_H

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* Start from {.word = WORD} and consider each candidate. Case is ignored, and '-' equals '_'. */
typedef struct {
  const char *word;
  const char *best; /* NULL until a candidate is close; the first wins a tie */
  size_t distance;  /* edits between the two; swapping neighbours is one */
} shk_suggestion_t;

/* The candidate must outlive the suggestion. */
void shk_suggest_consider(shk_suggestion_t *suggestion, const char *candidate);

/* Whether the word is so close to the best that it can hardly be a different word. */
bool shk_suggest_is_near_miss(const shk_suggestion_t *suggestion);

/* Ends the error with "; did you mean PREFIXbest?", if there is a best. */
void shk_suggest_append(const shk_suggestion_t *suggestion, const char *prefix, shk_error_t *error);

/* Finds the text, in any case, among `choices`, which end with NULL. The error lists them and
 * suggests one. */
shk_status_t shk_parse_choice(const char *text, const char *const *choices, uint32_t *index,
                              shk_error_t *error);

SHK_END_DECLS

#endif
