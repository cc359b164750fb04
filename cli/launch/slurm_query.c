#include "cli/launch/slurm_query.h"

#include <string.h>

#include "cli/launch/slurm_step.h"
#include "core/base/clock.h"

enum { MAX_ANSWER_BYTES = 1 << 24 };
static const int64_t ask_ns = 20 * SHK_SECOND;

/* Runs a program from srun's folder, so that it is of the same Slurm. If it fails, `out` stays
 * empty. */
static void ask_slurm(const shk_launch_plan_t *plan, const char *program, const char *options,
                      const char *last, shk_text_t *out) {
  const char *slash = strrchr(plan->launcher, '/');
  shk_words_t command = {0};
  shk_words_add(&command, "%.*s%s", slash == NULL ? 0 : (int)(slash + 1 - plan->launcher),
                plan->launcher, program);
  shk_words_split(&command, options);
  shk_words_add(&command, "%s", last);
  if (!command.failed) {
    (void)shk_process_ask(command.items, MAX_ANSWER_BYTES, shk_clock_ns() + ask_ns, out, NULL);
  }
  shk_words_free(&command);
}

shk_status_t shk_slurm_query_step_options(shk_launch_plan_t *plan, shk_error_t *error) {
  const char *job = shk_env_get(plan->env, "SLURM_JOB_ID");
  shk_text_t details = {0};
  if (job != NULL) {
    ask_slurm(plan, "scontrol", "--details show job", job, &details);
  }
  const shk_status_t status = shk_slurm_step_options(plan->placement->hosts, shk_text_get(&details),
                                                     plan->env, &plan->step_options, error);
  shk_text_free(&details);
  return status;
}

/* The value in a line such as "Prolog    = /etc/slurm/prolog", or NULL. A list of prologs has
 * the keys Prolog[0], Prolog[1]... */
static const char *find_setting(const char *config, const char *key) {
  for (const char *at = strstr(config, key); at != NULL; at = strstr(at + 1, key)) {
    const char *rest = at + strlen(key);
    if (at > config && at[-1] == '\n' && (*rest == ' ' || *rest == '[')) {
      rest += strcspn(rest, "=\n");
      return rest + strspn(rest, "= ");
    }
  }
  return NULL;
}

static bool line_has(const char *line, const char *word) {
  return line != NULL && memmem(line, strcspn(line, "\n"), word, strlen(word)) != NULL;
}

bool shk_slurm_query_prolog_delays_steps(const shk_launch_plan_t *plan) {
  shk_text_t config = {0};
  ask_slurm(plan, "scontrol", "show", "config", &config);
  const char *prolog = find_setting(shk_text_get(&config), "Prolog");
  const char *flags = find_setting(shk_text_get(&config), "PrologFlags");
  const bool delays =
      line_has(prolog, "/") && (!line_has(flags, "Alloc") || line_has(flags, "NoHold"));
  shk_text_free(&config);
  return delays;
}

void shk_slurm_query_hosts(const shk_launch_plan_t *plan, const char *state,
                           void (*found)(void *context, uint32_t host), void *context) {
  static const char start[] = "node=";
  shk_text_t answer = {0};
  ask_slurm(plan, "sinfo", "--noheader --all --Node --format=node=%N --states", state, &answer);
  for (char *rest = answer.data; rest != NULL;) {
    const char *line = strsep(&rest, "\n");
    uint32_t host = 0;
    if (strncmp(line, start, strlen(start)) == 0 &&
        shk_hostlist_find(plan->placement->hosts, line + strlen(start), &host)) {
      found(context, host);
    }
  }
  shk_text_free(&answer);
}
