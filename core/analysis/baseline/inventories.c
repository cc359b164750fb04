/* Notes hardware and drivers that changed since the baseline. A change is not a fault, but is the
 * first thing to suspect. */
#include "core/analysis/baseline/repairs.h"
#include "core/config/quote.h"

/* The classes are few, but a file may claim any number. */
enum { MOST_CLASSES = 64 };

/* NULL if the class's list of nodes is not valid. */
static shk_hostlist_t *nodes_of(const shk_inventory_row_t *row) {
  shk_hostlist_t *nodes = NULL;
  (void)shk_hostlist_parse(row->nodes, &nodes, NULL);
  return nodes;
}

static void describe(const shk_value_t *lines, char *words, size_t size) {
  char joined[SHK_ERROR_SIZE] = "";
  SHK_EACH (line, *lines) {
    shk_format_append(joined, sizeof joined, "%s%s", line == lines->items ? "" : " and ",
                      shk_value_as_text(line));
  }
  shk_copy_printable(words, size, joined[0] == '\0' ? "none" : joined);
}

/* With `only_lost`, notes the kinds of part that `today` lacks; otherwise those of its kinds that
 * differ. */
static void note_kinds(shk_result_t *now, const char *nodes, const shk_value_t *then,
                       const shk_value_t *today, bool only_lost) {
  const shk_value_t *listed = only_lost ? then : today;
  for (size_t i = 0; listed->kind == SHK_VALUE_OBJECT && i < listed->count; i++) {
    const char *kind = listed->items[i].key;
    const shk_value_t *past = shk_value_find(then, kind);
    const shk_value_t *present = shk_value_find(today, kind);
    if (only_lost ? present->kind == SHK_VALUE_NONE : !shk_value_equal(past, present)) {
      char words[3][SHK_ERROR_SIZE];
      shk_copy_printable(words[0], sizeof words[0], kind);
      describe(past, words[1], sizeof words[1]);
      describe(present, words[2], sizeof words[2]);
      shk_result_note(now, "%s changed since the baseline; %s was: %s; and is: %s", nodes, words[0],
                      words[1], words[2]);
    }
  }
}

static size_t compare_classes(shk_result_t *now, const shk_inventory_row_t *then,
                              const shk_inventory_row_t *today, const shk_hostlist_t *nodes) {
  shk_hostlist_t *earlier = nodes_of(then);
  shk_hostlist_t *shared = shk_hostlist_create();
  size_t count = 0;
  for (uint32_t i = 0; earlier != NULL && shared != NULL && i < shk_hostlist_count(nodes); i++) {
    const char *name = shk_hostlist_name(nodes, i);
    uint32_t index = 0;
    if (shk_hostlist_find_loosely(earlier, name, &index) == SHK_HOST_FOUND &&
        shk_hostlist_add(shared, name, NULL) == SHK_OK) {
      count++;
    }
  }
  if (count > 0) {
    shk_text_t names = {0};
    shk_hostlist_compress(shared, &names);
    note_kinds(now, shk_text_get(&names), &then->outline, &today->outline, false);
    note_kinds(now, shk_text_get(&names), &then->outline, &today->outline, true);
    shk_text_free(&names);
  }
  shk_hostlist_destroy(earlier);
  shk_hostlist_destroy(shared);
  return count;
}

size_t shk_inventories_compare(const shk_result_t *before, shk_result_t *now) {
  const shk_inventory_row_t *then = before->rows.inventory.items;
  const shk_inventory_row_t *today = now->rows.inventory.items;
  size_t count = 0;
  for (size_t i = 0; i < now->rows.inventory.count && i < MOST_CLASSES; i++) {
    shk_hostlist_t *nodes = nodes_of(&today[i]);
    for (size_t k = 0; nodes != NULL && k < before->rows.inventory.count && k < MOST_CLASSES; k++) {
      count += compare_classes(now, &then[k], &today[i], nodes);
    }
    shk_hostlist_destroy(nodes);
  }
  return count;
}
