#include "core/config/ranklist.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/comma_list.h"
#include "core/config/units.h"

typedef struct {
  shk_ranklist_t *list;
  size_t capacity;
  uint32_t highest;
} builder_t;

static shk_status_t add_range(void *context, char *item, shk_error_t *error) {
  builder_t *builder = context;
  shk_ranklist_t *list = builder->list;
  /* A dash in first place is a sign, for the count's parser to refuse. */
  char *dash = strchr(item + 1, '-');
  if (dash != NULL) {
    *dash = '\0';
  }
  uint64_t low = 0;
  uint64_t high = 0;
  SHK_TRY(shk_parse_count(item, 0, builder->highest, &low, error));
  SHK_TRY(shk_parse_count(dash == NULL ? item : dash + 1, 0, builder->highest, &high, error));
  if (low > high) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the range %u-%u runs backwards", (uint32_t)low,
                    (uint32_t)high);
  }
  const size_t needed = list->count + (high - low) + 1;
  if (needed > SHK_MAX_RANKLIST) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d ranks are listed", SHK_MAX_RANKLIST);
  }
  uint32_t *ranks = shk_array_reserve(list->ranks, &builder->capacity, needed, sizeof *ranks);
  if (ranks == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  list->ranks = ranks;
  for (uint64_t rank = low; rank <= high; rank++) {
    ranks[list->count++] = (uint32_t)rank;
  }
  return SHK_OK;
}

shk_status_t shk_ranklist_parse(const char *text, uint32_t rank_count, shk_ranklist_t *list,
                                shk_error_t *error) {
  *list = (shk_ranklist_t){0};
  builder_t builder = {.list = list, .highest = rank_count - 1};
  const shk_status_t status = shk_items_visit(text, add_range, &builder, error);
  if (status != SHK_OK) {
    shk_ranklist_free(list);
  }
  return status;
}

void shk_ranklist_free(shk_ranklist_t *list) {
  free(list->ranks);
  *list = (shk_ranklist_t){0};
}
