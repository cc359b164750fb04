#include "cli/coordinator/page_and_maps.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/console.h"
#include "core/base/environment.h"
#include "core/report/html/html.h"
#include "core/report/maps/heat_map.h"
#include "core/report/run_files.h"

enum { USUAL_COLUMNS = 80 };

/* Output that a script may be reading gets no heat map. */
static bool is_for_a_person(const shk_settings_t *settings) {
  return settings->format == SHK_FORMAT_TEXT && settings->print == SHK_PRINT_NONE &&
         isatty(STDOUT_FILENO) == 1;
}

static shk_screen_t measure_screen(void) {
  const char *kind = shk_env_get(shk_env_process(), "TERM");
  struct winsize window = {0};
  const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
  return (shk_screen_t){.columns = known ? window.ws_col : USUAL_COLUMNS,
                        .colour = shk_env_get(shk_env_process(), "NO_COLOR") == NULL &&
                                  kind != NULL && strcmp(kind, "dumb") != 0};
}

/* Without room for it the run goes on, and shows no map. */
void shk_heat_maps_prepare(shk_run_t *run) {
  if (run->result.folder != NULL || is_for_a_person(run->settings)) {
    shk_pair_sink_spool(&run->pair_sink, run->result.folder);
  }
}

void shk_heat_maps_record_switches(shk_run_t *run) {
  for (size_t i = 0; run->settings->topology != NULL && i < run->result.rows.pingpong.count; i++) {
    const char *rail = run->result.rows.pingpong.items[i].rail;
    /* A topology that does not fit was noted when the rail was judged. */
    (void)shk_result_record_switches(&run->result, run->settings->topology, rail, NULL);
  }
}

void shk_heat_maps_draw(shk_run_t *run, shk_text_t *page, shk_text_t *drawing) {
  shk_result_t *result = &run->result;
  shk_pair_maps_t maps = {0};
  shk_error_t error;
  if (shk_pair_maps_make(result, &run->pair_sink, &maps, &error) != SHK_OK) {
    shk_console_error("no heat maps: %s", error.text);
    shk_pair_maps_free(&maps);
  }
  if (result->folder != NULL) {
    shk_report_html_with_maps(result, &maps, page);
  }
  if (is_for_a_person(run->settings)) {
    shk_heat_map_show(result, &maps, measure_screen(), drawing);
    shk_text_add(&result->tables, "%s", shk_text_get(drawing));
  }
  shk_pair_maps_free(&maps);
}

void shk_heat_maps_point_to_page(const shk_run_t *run) {
  if (run->result.folder != NULL && !run->save_failed && is_for_a_person(run->settings)) {
    shk_text_t line = {0};
    shk_text_add(&line, "%sreport:  %s/" SHK_PAGE_FILE "\n",
                 run->settings->coll.style == SHK_STYLE_NCCL_TESTS ? "# " : "", run->result.folder);
    (void)shk_console_print(&line);
  }
}
