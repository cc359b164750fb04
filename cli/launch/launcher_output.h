/* Parses the output of launchers: which node a line is about, and why a launch failed. */
#ifndef CLI_LAUNCH_LAUNCHER_OUTPUT_H
#define CLI_LAUNCH_LAUNCHER_OUTPUT_H

#include "cli/launch/command.h"

SHK_BEGIN_DECLS

/* In a shell's double quotes, this starts a line that shk_output_of_node() reads. */
#define SHK_NODE_LINE "shakedown on ${SLURMD_NODENAME:-node}: "

#define SHK_STAGE_ADVICE " (--stage copies shakedown to nodes that lack it)"

/* The rest of a line that starts with SHK_NODE_LINE and comes from one of the hosts, or NULL. */
const char *shk_output_of_node(const shk_launch_plan_t *plan, shk_host_set_t hosts,
                               const char *line, uint32_t *host);

/* Whether srun says in the line that it could not start a task on some host. */
bool shk_output_names_failed_host(const shk_launch_plan_t *plan, const char *line, uint32_t *host);

/* Whether a launcher's line says that its connection to a node got no answer or was refused. This
 * is the only failure to launch that is held against a node. Any other may be ours: a limit, a
 * name server, a key, a path. */
bool shk_output_says_node_is_down(const char *line);

/* Call with each line of output. Warnings may precede the cause of a failure, so a line that gives
 * a known cause replaces the process's `first_line`. */
void shk_output_keep_cause(shk_process_t *process, const char *line);

/* Whether a launcher of one host ended because that node is down. */
bool shk_launcher_found_node_down(const shk_launch_plan_t *plan, const shk_process_t *process);

/* Appends what to do about a failure to launch, if it is a known one. */
void shk_output_add_advice(char *reason, size_t size);

SHK_END_DECLS

#endif
