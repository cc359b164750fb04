#include "gpu/checks/contention.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/base/clock.h"

/* The columns are user, nice, system, idle, iowait, irq, softirq and steal. */
enum { IDLE = 3, IOWAIT = 4, COLUMNS = 8, MAX_CPUS = 8192 };

static uint64_t busy_ticks(char *columns) {
  uint64_t busy = 0;
  for (int column = 0; column < COLUMNS; column++) {
    const uint64_t ticks = strtoull(columns, &columns, 10);
    busy += column == IDLE || column == IOWAIT ? 0 : ticks;
  }
  return busy;
}

static uint64_t busy_ticks_of_own_cpus(FILE *stat) {
  cpu_set_t own[MAX_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof(own), own) != 0) {
    return 0;
  }
  uint64_t busy = 0;
  char line[512];
  while (fgets(line, sizeof(line), stat) != NULL && strncmp(line, "cpu", 3) == 0) {
    char *columns = NULL;
    const size_t cpu = strtoul(line + 3, &columns, 10);
    const bool is_total = line[3] == ' ';
    if (!is_total && CPU_ISSET_S(cpu, sizeof(own), own)) {
      busy += busy_ticks(columns);
    }
  }
  return busy;
}

shk_cpu_usage_t shk_cpu_usage(const char *stat_path) {
  shk_cpu_usage_t usage = {.wall_seconds = shk_seconds(shk_clock_ns())};
  struct timespec own = {0};
  if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &own) == 0) {
    usage.own_seconds = (double)own.tv_sec + shk_seconds(own.tv_nsec);
  }
  FILE *stat = fopen(stat_path, "re");
  if (stat != NULL) {
    usage.busy_seconds = (double)busy_ticks_of_own_cpus(stat) / (double)sysconf(_SC_CLK_TCK);
    (void)fclose(stat);
  }
  return usage;
}

double shk_contention(shk_cpu_usage_t before, shk_cpu_usage_t after, uint32_t cores) {
  const double offered = (after.wall_seconds - before.wall_seconds) * cores;
  const double taken =
      (after.busy_seconds - before.busy_seconds) - (after.own_seconds - before.own_seconds);
  return offered > 0 && taken > 0 ? SHK_MIN(taken / offered, 1.0) : 0;
}
