/* Which facts are compared, and what a difference in each means. */
#ifndef GPU_NODE_COMPARE_RULES_H
#define GPU_NODE_COMPARE_RULES_H

#include "gpu/node/compare/differences.h"
#include "gpu/node/inventory.h"

typedef enum {
  SHK_TEST_COUNT,    /* how many such parts there are, against the peers */
  SHK_TEST_SIZE,     /* an amount that is sold in several sizes, against the peers */
  SHK_TEST_LEVEL,    /* a number of which more is better, against the peers */
  SHK_TEST_SAME,     /* anything, against the peers */
  SHK_TEST_SET,      /* known, and not zero */
  SHK_TEST_NARROWED, /* fewer lanes, or NVLinks, than the part has */
} shk_rule_test_t;

typedef struct {
  shk_part_kind_t kind;
  shk_rule_test_t test;
  shk_fact_t fact;         /* unless parts are counted */
  shk_severity_t severity; /* at worst */
  const char *subject;
  uint32_t hides; /* a bit for each kind of part whose differences would follow from this one */
} shk_rule_t;

/* Causes come before their effects. */
const shk_rule_t *shk_rules(size_t *count);

/* A known fact as it is compared: text is hashed, and memory is in whole GiB. */
uint64_t shk_rule_value(const shk_rule_t *rule, const shk_part_t *part);

/* For SHK_TEST_NARROWED: the fact that says how many the part has. */
shk_fact_t shk_rule_ceiling(const shk_rule_t *rule);

/* How far from `value` another may be and still be the same. */
uint64_t shk_rule_tolerance(const shk_rule_t *rule, uint64_t value);

void shk_rule_format(const shk_rule_t *rule, const shk_part_t *part, char *text, size_t size);

#endif
