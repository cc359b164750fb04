/* Values that hold several items, separated by commas. */
#ifndef CORE_CONFIG_COMMA_LIST_H
#define CORE_CONFIG_COMMA_LIST_H

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* The item is a copy, which may be changed and lasts for the call. */
typedef shk_status_t shk_item_visit_fn(void *context, char *item, shk_error_t *error);

/* Visits each item, without the blanks round it, until a visit fails. An empty item is an error. */
shk_status_t shk_items_visit(const char *text, shk_item_visit_fn *visit, void *context,
                             shk_error_t *error);

SHK_END_DECLS

#endif
