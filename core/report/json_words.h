/* How result.json spells the values of the result's enums, for its writer and its reader. */
#ifndef CORE_REPORT_JSON_WORDS_H
#define CORE_REPORT_JSON_WORDS_H

static const char *const verdicts[] = {"pass", "fail", "incomplete"};
static const char *const statuses[] = {"pass", "fail", "skipped", "incomplete"};
static const char *const kinds[] = {"node", "link", "switch", "device", "cluster"};
static const char *const faults[] = {"slow", "corrupt", "unreachable", "mismatch", "hardware"};
static const char *const directions[] = {NULL, "tx", "rx", "both"};

#endif
