#include "core/config/comma_list.h"

#include <string.h>

#include "core/config/quote.h"

#define BLANKS " \t\r\n"

enum { ITEM_SIZE = 256 };

shk_status_t shk_items_visit(const char *text, shk_item_visit_fn *visit, void *context,
                             shk_error_t *error) {
  for (const char *start = text;;) {
    start += strspn(start, BLANKS);
    const char *end = start + strcspn(start, ",");
    size_t length = (size_t)(end - start);
    while (length > 0 && strchr(BLANKS, start[length - 1]) != NULL) {
      length--;
    }
    if (length == 0 || length >= ITEM_SIZE) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s has an item that is %s", shk_quote(text).text,
                      length == 0 ? "empty" : "too long");
    }
    char item[ITEM_SIZE];
    memcpy(item, start, length);
    item[length] = '\0';
    SHK_TRY(visit(context, item, error));
    if (*end == '\0') {
      return SHK_OK;
    }
    start = end + 1;
  }
}
