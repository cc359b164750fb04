#include "cli/launch/stage/courier.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/process/process.h"
#include "core/base/clock.h"

#define COPYING "shakedown: copying"
#define DELIVERED "shakedown: delivered"
#define FAILED "shakedown: failed: "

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
    "fail() { tidy; printf '\\n" FAILED "%s\\n' \"$1\" | head -n 2; cat >/dev/null; exit 0; }; "
    "unfit() { fail \"$1; set TMPDIR to another folder than ${folder%/*}\"; }; "
    "trap tidy EXIT; trap exit HUP INT PIPE TERM; "

    "said=$(mkdir \"$folder\" 2>&1) || [ -d \"$folder\" ] || "
      "unfit \"cannot make a folder: ${said##*: }\"; "
    "if [ -h \"$folder\" ] || [ ! -O \"$folder\" ]; then unfit \"the folder is another user's\"; fi; "
    "said=$(mktemp -d \"$folder/copy.XXXXXX\" 2>&1) || unfit \"cannot make a folder: ${said##*: }\"; "
    "copy=$said; printf '\\n" COPYING "\\n'; "

    "said=$(head -c \"$size\" | (cd \"$copy\" && LC_ALL=C tar -xzomf -) 2>&1) || case $said in "
      "*'No space'* | *'quota'* | *'Wrote only'*) unfit 'there is no room' ;; "
      "*) fail \"$said\" ;; esac; "
    "said=$(\"$copy/$program\" --help 2>&1 </dev/null) || case $? in "
      "126) unfit 'it may not be run there, as under noexec' ;; "
      "*) fail \"the copy does not run: ${said#\"$copy/$program: \"}\" ;; esac; "

    "if ln -sn \"${copy##*/}\" \"$link\" 2>/dev/null; then used=1; else rm -rf \"$copy\"; fi; "
    "[ -h \"$link\" ] || unfit 'cannot make a link'; "
    "printf '\\n" DELIVERED "\\n'; read -r said; exit 0";
/* clang-format on */

void shk_courier_hang_up(shk_courier_t *courier) {
  if (courier->connected) {
    (void)close(courier->input);
    courier->connected = false;
  }
}

static void end(shk_courier_t *courier, shk_courier_state_t state, const char *reason) {
  courier->state = state;
  shk_error_set(&courier->reason, "%s", reason);
  shk_courier_hang_up(courier);
}

/* What the launcher and the login scripts say may come between the shell's lines, or after them. */
static void hear(void *context, const char *line) {
  shk_courier_t *courier = context;
  if (strncmp(line, FAILED, strlen(FAILED)) == 0) {
    end(courier, SHK_COURIER_FAILED, line + strlen(FAILED));
  } else if (strcmp(line, COPYING) == 0 && courier->state == SHK_COURIER_CALLING) {
    courier->state = SHK_COURIER_COPYING;
    courier->moved_ns = shk_clock_ns();
  } else if (strcmp(line, DELIVERED) == 0 && courier->state == SHK_COURIER_COPYING) {
    courier->state = SHK_COURIER_DELIVERED;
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

void shk_courier_start(shk_courier_t *courier, const shk_launch_plan_t *plan, uint32_t host,
                       const char *folder, const shk_cargo_t *cargo) {
  char size[24];
  shk_format(size, sizeof size, "%zu", cargo->size);
  const char *const words[] = {"/bin/sh", "-c", script, "sh", folder, size, cargo->program, NULL};
  courier->state = SHK_COURIER_CALLING;
  courier->moved_ns = shk_clock_ns();
  shk_launch_command_t command;
  shk_error_t error;
  if (shk_command_for_host(plan, host, words, &command, &error) != SHK_OK ||
      connect_to(courier, &command, &error) != SHK_OK) {
    end(courier, SHK_COURIER_FAILED, error.text);
  }
  shk_command_free(&command);
}

void shk_courier_listen(shk_courier_t *courier, const char *launcher) {
  if (!shk_process_poll(&courier->process) && courier->state != SHK_COURIER_FAILED) {
    char reason[SHK_ERROR_SIZE];
    shk_process_describe(&courier->process, launcher, false, reason, sizeof reason);
    end(courier, SHK_COURIER_UNREACHED, reason);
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
  if (courier->state == SHK_COURIER_CALLING) {
    shk_format(reason, sizeof reason, "it did not answer in %.0f s", seconds);
    end(courier, SHK_COURIER_UNREACHED, reason);
    shk_process_kill(&courier->process);
  } else {
    shk_format(reason, sizeof reason, "the copy stood still for %.0f s", seconds);
    end(courier, SHK_COURIER_FAILED, reason);
  }
}
