/* Notes hardware and drivers that changed since the baseline. A change is not a fault, but is the
 * first thing to suspect. */
#include "core/baseline/repairs.h"
#include "core/config/quote.h"

/* The classes are few, but a file may claim any number. */
enum { MOST_CLASSES = 64 };

/* NULL if the class's list of nodes is not valid. */
static shk_hostlist_t *nodes_of(const json_t *row) {
  shk_hostlist_t *nodes = NULL;
  (void)shk_hostlist_parse(shk_member_text(row, "nodes"), &nodes, NULL);
  return nodes;
}

static void describe(const json_t *outline, const char *kind, char *words, size_t size) {
  const json_t *lines = json_object_get(outline, kind);
  char joined[SHK_ERROR_SIZE] = "";
  for (size_t i = 0; i < json_array_size(lines); i++) {
    const char *line = json_string_value(json_array_get(lines, i));
    shk_format_append(joined, sizeof joined, "%s%s", i == 0 ? "" : " and ",
                      line == NULL ? "" : line);
  }
  shk_copy_printable(words, size, joined[0] == '\0' ? "none" : joined);
}

/* With `only_lost`, notes the kinds of part that `today` lacks; otherwise those of its kinds that
 * differ. */
static void note_kinds(shk_result_t *now, const char *nodes, json_t *then, json_t *today,
                       bool only_lost) {
  json_t *listed = only_lost ? then : today;
  for (void *at = json_object_iter(listed); at != NULL; at = json_object_iter_next(listed, at)) {
    const char *kind = json_object_iter_key(at);
    const json_t *present = json_object_get(today, kind);
    if (only_lost ? present == NULL : json_equal(json_object_get(then, kind), present) == 0) {
      char words[3][SHK_ERROR_SIZE];
      shk_copy_printable(words[0], sizeof words[0], kind);
      describe(then, kind, words[1], sizeof words[1]);
      describe(today, kind, words[2], sizeof words[2]);
      shk_result_note(now, "%s changed since the baseline; %s was: %s; and is: %s", nodes, words[0],
                      words[1], words[2]);
    }
  }
}

static size_t compare_classes(shk_result_t *now, const json_t *then, const json_t *today,
                              const shk_hostlist_t *nodes) {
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
    json_t *outlines[] = {json_object_get(then, "outline"), json_object_get(today, "outline")};
    note_kinds(now, shk_text_get(&names), outlines[0], outlines[1], false);
    note_kinds(now, shk_text_get(&names), outlines[0], outlines[1], true);
    shk_text_free(&names);
  }
  shk_hostlist_destroy(earlier);
  shk_hostlist_destroy(shared);
  return count;
}

size_t shk_inventories_compare(const shk_result_t *before, shk_result_t *now) {
  const json_t *then = json_object_get(before->sections, "inventory");
  const json_t *today = json_object_get(now->sections, "inventory");
  size_t count = 0;
  for (size_t i = 0; i < json_array_size(today) && i < MOST_CLASSES; i++) {
    shk_hostlist_t *nodes = nodes_of(json_array_get(today, i));
    for (size_t k = 0; nodes != NULL && k < json_array_size(then) && k < MOST_CLASSES; k++) {
      count += compare_classes(now, json_array_get(then, k), json_array_get(today, i), nodes);
    }
    shk_hostlist_destroy(nodes);
  }
  return count;
}
