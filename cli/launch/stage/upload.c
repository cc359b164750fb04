#include "cli/launch/stage/upload.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/launch/launcher_output.h"
#include "cli/process/process.h"
#include "core/base/clock.h"

#define COPYING "copying"
#define DELIVERED "delivered"
#define FAILED "failed: "

/* One line, for csh's sake. Takes the folder, the cargo's size and the program's path in it.
 *
 * Hosts may share the folder after all, so each unpacks apart, and the first to finish is used. The
 * folder's name can be seen in `ps`, so one that exists must be the user's own. After a failure the
 * shell stays too, or srun's complaint would follow its last line. */
/* clang-format off */
static const char script[] =
    "folder=$1 size=$2 program=$3 copy= used=; link=$folder/" SHK_COURIER_PACKAGE "; umask 077; "
    "tidy() { [ -z \"$used\" ] || rm -f \"$link\"; [ -z \"$copy\" ] || rm -rf \"$copy\"; "
             "rmdir \"$folder\"; } 2>/dev/null; "
    "say() { printf '\\n%s\\n' \"" SHK_NODE_LINE "$1\"; }; "
    "fail() { tidy; say \"" FAILED "$1\" | head -n 2; cat >/dev/null; exit 0; }; "
    "unfit() { fail \"$1; set TMPDIR to another folder than ${folder%/*}\"; }; "
    "trap tidy EXIT; trap exit HUP INT PIPE TERM; "

    "said=$(mkdir \"$folder\" 2>&1) || [ -d \"$folder\" ] || "
      "unfit \"cannot make a folder: ${said##*: }\"; "
    "if [ -h \"$folder\" ] || [ ! -O \"$folder\" ]; then unfit \"the folder is another user's\"; fi; "
    "said=$(mktemp -d \"$folder/copy.XXXXXX\" 2>&1) || unfit \"cannot make a folder: ${said##*: }\"; "
    "copy=$said; say " COPYING "; "

    "said=$(head -c \"$size\" | (cd \"$copy\" && LC_ALL=C tar -xzomf -) 2>&1) || case $said in "
      "*'No space'* | *'quota'* | *'Wrote only'*) unfit 'there is no room' ;; "
      "*) fail \"$said\" ;; esac; "
    "said=$(\"$copy/$program\" --help 2>&1 </dev/null) || case $? in "
      "126) unfit 'it may not be run there, as under noexec' ;; "
      "*) fail \"the copy does not run: ${said#\"$copy/$program: \"}\" ;; esac; "

    "if ln -sn \"${copy##*/}\" \"$link\" 2>/dev/null; then used=1; else rm -rf \"$copy\"; fi; "
    "[ -h \"$link\" ] || unfit 'cannot make a link'; "
    "say " DELIVERED "; read -r said; exit 0";
/* clang-format on */

void shk_courier_hang_up(shk_courier_t *courier) {
  if (courier->connected) {
    (void)close(courier->input);
    courier->connected = false;
  }
}

uint32_t shk_courier_count(const shk_courier_t *courier, shk_courier_state_t state) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < courier->hosts.count; i++) {
    count += courier->copies[courier->hosts.indexes[i]].state == state ? 1 : 0;
  }
  return count;
}

/* Moves all of its hosts that are in one state to another. */
static void move(shk_courier_t *courier, shk_courier_state_t from, shk_courier_state_t to,
                 const char *reason) {
  for (uint32_t i = 0; i < courier->hosts.count; i++) {
    shk_copy_t *copy = &courier->copies[courier->hosts.indexes[i]];
    if (copy->state == from) {
      copy->state = to;
      shk_error_set(&copy->reason, "%s", reason);
      shk_output_add_advice(copy->reason.text, sizeof copy->reason.text);
    }
  }
}

/* What the launcher and the login scripts say may come between the shell's lines, or after them. */
static void hear(void *context, const char *line) {
  shk_courier_t *courier = context;
  uint32_t host = 0;
  const char *said = shk_output_of_node(courier->plan, courier->hosts, line, &host);
  if (said == NULL) {
    return;
  }
  shk_copy_t *copy = &courier->copies[host];
  courier->moved_ns = shk_clock_ns();
  if (strncmp(said, FAILED, strlen(FAILED)) == 0) {
    copy->state = SHK_COURIER_FAILED;
    shk_error_set(&copy->reason, "%s", said + strlen(FAILED));
  } else if (strcmp(said, COPYING) == 0 && copy->state == SHK_COURIER_CALLING) {
    copy->state = SHK_COURIER_COPYING;
  } else if (strcmp(said, DELIVERED) == 0 && copy->state == SHK_COURIER_COPYING) {
    copy->state = SHK_COURIER_DELIVERED;
  }
}

static shk_status_t connect_to(shk_courier_t *courier, const shk_launch_command_t *command,
                               shk_error_t *error) {
  int ends[2] = {-1, -1};
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot make a pipe");
  }
  courier->input = ends[1];
  courier->connected = true;
  /* It gets no signal when we die, since it must live to pass on the end of its input. */
  const shk_status_t status =
      fcntl(ends[1], F_SETFL, O_NONBLOCK) != 0
          ? SHK_FAIL_ERRNO(error, "cannot set up a pipe")
          : shk_process_start(&courier->process, command->arguments.items,
                              command->environment.items, ends[0], 0, error);
  (void)close(ends[0]);
  courier->process.on_line = hear;
  courier->process.context = courier;
  return status;
}

void shk_courier_start(shk_courier_t *courier, const char *folder, const shk_cargo_t *cargo) {
  char size[24];
  shk_format(size, sizeof size, "%zu", cargo->size);
  const char *const words[] = {"/bin/sh", "-c", script, "sh", folder, size, cargo->program, NULL};
  move(courier, SHK_COURIER_WAITING, SHK_COURIER_CALLING, "");
  courier->moved_ns = shk_clock_ns();
  shk_launch_command_t command;
  shk_error_t error;
  if (shk_command_for_hosts(courier->plan, courier->hosts, words, &command, &error) != SHK_OK ||
      connect_to(courier, &command, &error) != SHK_OK) {
    move(courier, SHK_COURIER_CALLING, SHK_COURIER_FAILED, error.text);
    shk_courier_hang_up(courier);
  }
  shk_command_free(&command);
}

void shk_courier_listen(shk_courier_t *courier) {
  if (!shk_process_poll(&courier->process)) {
    const shk_launch_plan_t *plan = courier->plan;
    char reason[SHK_ERROR_SIZE];
    shk_process_describe(&courier->process, plan->placement->launcher, false, reason,
                         sizeof reason);
    const shk_courier_state_t state =
        courier->hosts.count == 1 && shk_launcher_found_node_down(plan, &courier->process)
            ? SHK_COURIER_UNREACHED
            : SHK_COURIER_FAILED;
    move(courier, SHK_COURIER_CALLING, state, reason);
    move(courier, SHK_COURIER_COPYING, state, reason);
    move(courier, SHK_COURIER_DELIVERED, state, reason);
  }
  if (courier->process.pid == 0 ||
      shk_courier_count(courier, SHK_COURIER_FAILED) == courier->hosts.count) {
    shk_courier_hang_up(courier);
  }
}

void shk_courier_send(shk_courier_t *courier, const shk_cargo_t *cargo) {
  const ssize_t count =
      write(courier->input, cargo->bytes + courier->sent, cargo->size - courier->sent);
  if (count > 0) {
    courier->sent += (size_t)count;
    courier->moved_ns = shk_clock_ns();
  }
}

void shk_courier_give_up(shk_courier_t *courier) {
  char reason[SHK_ERROR_SIZE];
  const double seconds = shk_seconds(shk_clock_ns() - courier->moved_ns);
  const bool unanswered = shk_courier_count(courier, SHK_COURIER_CALLING) == courier->hosts.count;
  shk_format(reason, sizeof reason, "it did not answer in %.0f s", seconds);
  /* Under srun the host has answered a trial step, so Slurm may be what is slow. */
  move(courier, SHK_COURIER_CALLING,
       courier->plan->starter == SHK_STARTER_SSH ? SHK_COURIER_UNREACHED : SHK_COURIER_FAILED,
       reason);
  shk_format(reason, sizeof reason, "the copy stood still for %.0f s", seconds);
  move(courier, SHK_COURIER_COPYING, SHK_COURIER_FAILED, reason);
  if (shk_courier_count(courier, SHK_COURIER_DELIVERED) == 0) {
    shk_courier_hang_up(courier);
  }
  if (unanswered) {
    shk_process_kill(&courier->process);
  }
}
