/* The kinds of value that only the options of `coll` have. As in the tools that it replaces, a
 * whole number may also be written 0x1F. */
#ifndef CLI_SETTINGS_COLL_SETTERS_H
#define CLI_SETTINGS_COLL_SETTERS_H

#include "cli/settings/grammar.h"

SHK_BEGIN_DECLS

#define SHK_SCALE_VALIDATION "scale_validation"

shk_setter_fn shk_set_number;           /* uint32_t, from `least` to `most` */
shk_setter_fn shk_set_number_or_switch; /* the same, with true for 1 and false for 0 */
shk_setter_fn shk_set_root;             /* the same, or SHK_ALL_ROOTS */
shk_setter_fn shk_set_fixed;            /* uint32_t: only `fallback` will do */
shk_setter_fn shk_set_coll_size;        /* uint64_t bytes, `least` or more */
shk_setter_fn shk_set_test;             /* const char *: a collective, in either tool's spelling */
shk_setter_fn shk_set_types;            /* uint32_t: a bit for each */
shk_setter_fn shk_set_ops;              /* likewise */
shk_setter_fn shk_set_split;            /* shk_split_t */
shk_setter_fn shk_set_split_mask;       /* likewise */
shk_setter_fn shk_set_ranks;            /* const char *: a rank list */
shk_setter_fn shk_set_byte_rate;        /* double, bytes a second, which a bare number counts */
shk_setter_fn shk_set_gigabyte_rate;    /* the same, but a bare number counts GB/s */
shk_setter_fn shk_set_json_path;        /* const char *, up to `most` bytes, ending in .json */

SHK_END_DECLS

#endif
