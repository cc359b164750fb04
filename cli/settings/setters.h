/* The kinds of value that an option can have: the field's type, and what the row must give. */
#ifndef CLI_SETTINGS_SETTERS_H
#define CLI_SETTINGS_SETTERS_H

#include "cli/settings/grammar.h"

SHK_BEGIN_DECLS

shk_setter_fn shk_set_bool;
shk_setter_fn shk_set_u32;            /* uint32_t or int32_t, from `least` to `most` */
shk_setter_fn shk_set_u64;            /* from `least` to `most` */
shk_setter_fn shk_set_optional_index; /* an int32_t, which may be -1 */
shk_setter_fn shk_set_duration;       /* int64_t nanoseconds, `least` or more */
shk_setter_fn shk_set_rate;           /* double, bytes a second */
shk_setter_fn shk_set_choice;         /* an enum, in which the first of `choices` is `least` */
shk_setter_fn shk_set_choice_name;    /* const char *: one of `choices` */
shk_setter_fn shk_set_path;           /* const char *, up to `most` bytes */
shk_setter_fn shk_set_name;           /* the same, of a NIC or a provider */
shk_setter_fn shk_set_names;          /* the same, with commas between names */
shk_setter_fn shk_set_hosts;          /* shk_hostlist_t *, with `least` hosts or more */
shk_setter_fn shk_set_hostfile;       /* shk_hostlist_t * */
shk_setter_fn shk_set_topology;       /* shk_topology_t * */
shk_setter_fn shk_set_sizes;          /* shk_sizes_t, each from `least` to `most` */
shk_setter_fn shk_set_expect;         /* shk_expect_t */
shk_setter_fn shk_set_drill;          /* shk_drill_t */

shk_setter_fn shk_set_shape;        /* shk_shape_t */
shk_setter_fn shk_set_precisions;   /* uint32_t, a bit for each shk_precision_t */
shk_setter_fn shk_set_bytes;        /* uint64_t, from `least` to `most` */
shk_setter_fn shk_set_memory_share; /* shk_device_request_t: its memory's bytes or percentage */

/* A bit for each check that the operands name. SHK_ERR_INVALID if one names none. */
shk_status_t shk_settings_device_checks(const shk_settings_t *settings, uint32_t *checks,
                                        shk_error_t *error);

SHK_END_DECLS

#endif
