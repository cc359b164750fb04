/* Which ranks run together, and which of them are roots. */
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/settings/sweep_parts.h"

static int by_value(const void *left, const void *right) {
  const uint32_t a = *(const uint32_t *)left;
  const uint32_t b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

static const uint32_t *find_member(const shk_sweep_t *sweep, uint32_t rank) {
  return bsearch(&rank, sweep->members.ranks, sweep->members.count, sizeof rank, by_value);
}

uint64_t shk_sweep_color(const shk_sweep_t *sweep, uint32_t rank) {
  if (sweep->members.count > 0 && find_member(sweep, rank) == NULL) {
    return SHK_NO_COLOR;
  }
  switch (sweep->split.kind) {
    case SHK_SPLIT_AND:
      return rank & sweep->split.operand;
    case SHK_SPLIT_OR:
      return rank | sweep->split.operand;
    case SHK_SPLIT_MOD:
      return rank % sweep->split.operand;
    case SHK_SPLIT_DIV:
      return rank / sweep->split.operand;
    default:
      return 0;
  }
}

static shk_status_t parse_list(const shk_settings_t *settings, const char *const *field,
                               uint32_t ranks, shk_ranklist_t *list, shk_error_t *error) {
  const shk_status_t status = shk_ranklist_parse(*field, ranks, list, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", shk_settings_source(settings, (const void *)field).text);
  }
  return status;
}

static shk_status_t read_members(const shk_settings_t *settings, const char *const *field,
                                 uint32_t ranks, shk_ranklist_t *members, shk_error_t *error) {
  SHK_TRY(parse_list(settings, field, ranks, members, error));
  qsort(members->ranks, members->count, sizeof *members->ranks, by_value);
  uint32_t kept = 1;
  for (uint32_t i = 1; i < members->count; i++) {
    if (members->ranks[i] != members->ranks[kept - 1]) {
      members->ranks[kept++] = members->ranks[i];
    }
  }
  members->count = kept;
  return SHK_OK;
}

static shk_status_t check_pairs(const shk_ranklist_t *pairs, uint32_t ranks, shk_error_t *error) {
  if (pairs->count % 2 != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%u ranks do not make sender,receiver pairs",
                    pairs->count);
  }
  uint8_t *routes = shk_allocate(ranks, 2);
  shk_status_t status = SHK_OK;
  for (uint32_t i = 0; i < pairs->count && status == SHK_OK; i++) {
    if (++routes[(2 * pairs->ranks[i]) + (i % 2)] > SHK_MAX_ROUTES) {
      status = SHK_FAIL(error, SHK_ERR_INVALID, "rank %u %s more than %d times", pairs->ranks[i],
                        i % 2 == 0 ? "sends" : "receives", SHK_MAX_ROUTES);
    }
  }
  free(routes);
  return status;
}

static shk_status_t read_pairs(const shk_settings_t *settings, uint32_t ranks, shk_sweep_t *sweep,
                               shk_error_t *error) {
  const char *const *field = &settings->coll.pairs;
  sweep->routing = SHK_ROUTING_LIST;
  SHK_TRY(parse_list(settings, field, ranks, &sweep->pairs, error));
  const shk_status_t status = check_pairs(&sweep->pairs, ranks, error);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", shk_settings_source(settings, (const void *)field).text);
    return status;
  }
  return read_members(settings, field, ranks, &sweep->members, error);
}

/* At most one option may choose the groups. hccl_demo ignores a list of pairs that its test does
 * not use, so such a list in a variable is no error. */
static shk_status_t choose_grouping(const shk_settings_t *settings, const shk_sweep_t *sweep,
                                    const void **chosen, shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  const void *pairs = (const void *)&options->pairs;
  const bool takes_pairs = sweep->collective == SHK_SEND_RECV && !sweep->validates_scale;
  const bool masked = shk_settings_origin(settings, &options->split_mask) >=
                      shk_settings_origin(settings, &options->split);
  const void *const fields[] = {masked ? &options->split_mask : &options->split,
                                (const void *)&options->members, pairs};
  shk_origin_t strongest = SHK_ORIGIN_DEFAULT;
  for (size_t i = 0; i < SHK_COUNT_OF(fields); i++) {
    const shk_origin_t origin = shk_settings_origin(settings, fields[i]);
    const bool applies = fields[i] == pairs ? takes_pairs : !sweep->validates_scale;
    if (origin < strongest || origin == SHK_ORIGIN_DEFAULT ||
        (fields[i] == pairs && !applies && origin != SHK_ORIGIN_FLAG)) {
      continue;
    }
    if (!applies || origin == strongest) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s cannot be used with %s",
                      shk_settings_source(settings, fields[i]).text,
                      applies ? shk_settings_source(settings, *chosen).text : sweep->name);
    }
    *chosen = fields[i];
    strongest = origin;
  }
  return SHK_OK;
}

static void measure_groups(const shk_sweep_t *sweep, uint32_t ranks, uint32_t *groups,
                           uint32_t *smallest) {
  /* The ranks differ only in their low bits, and so do their colors. */
  uint32_t *sizes = shk_allocate(SHK_MAX_RANKS, sizeof *sizes);
  for (uint32_t rank = 0; rank < ranks; rank++) {
    const uint64_t color = shk_sweep_color(sweep, rank);
    sizes[color % SHK_MAX_RANKS] += color == SHK_NO_COLOR ? 0 : 1;
  }
  *smallest = ranks;
  for (uint32_t color = 0; color < SHK_MAX_RANKS; color++) {
    *groups += sizes[color] > 0 ? 1 : 0;
    *smallest = sizes[color] > 0 ? SHK_MIN(*smallest, sizes[color]) : *smallest;
  }
  free(sizes);
}

/* With a list of members, hccl_demo's root is a rank of the whole run. */
static shk_status_t resolve_roots(const shk_settings_t *settings, uint32_t ranks, uint32_t smallest,
                                  shk_sweep_t *sweep, shk_error_t *error) {
  const uint32_t root = settings->coll.root;
  const uint32_t limit = sweep->members.count > 0 ? ranks : smallest;
  const bool sweeps = root == SHK_ALL_ROOTS;
  sweep->root_count = sweeps && shk_collective_is_rooted(sweep->collective) ? smallest : 1;
  if (sweeps) {
    return SHK_OK;
  }
  if (root >= limit) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: there is no rank %u; %s ranks are 0 to %u",
                    shk_settings_source(settings, &settings->coll.root).text, root,
                    limit < ranks ? "the smallest group's" : "the", limit - 1);
  }
  sweep->first_root = root;
  if (sweep->members.count > 0) {
    const uint32_t *member = find_member(sweep, root);
    sweep->first_root = member == NULL ? 0 : (uint32_t)(member - sweep->members.ranks);
  }
  return SHK_OK;
}

shk_status_t shk_sweep_resolve_groups(const shk_settings_t *settings, uint32_t ranks,
                                      shk_sweep_t *sweep, uint32_t *groups, shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  const void *chosen = NULL;
  SHK_TRY(choose_grouping(settings, sweep, &chosen, error));
  if (chosen == (const void *)&options->pairs) {
    SHK_TRY(read_pairs(settings, ranks, sweep, error));
  } else if (chosen == (const void *)&options->members) {
    SHK_TRY(read_members(settings, &options->members, ranks, &sweep->members, error));
  } else if (chosen != NULL) {
    sweep->split = *(const shk_split_t *)chosen;
  }
  uint32_t smallest = 0;
  measure_groups(sweep, ranks, groups, &smallest);
  return resolve_roots(settings, ranks, smallest, sweep, error);
}
