/* How to repeat the run, or each of the runs that were merged. */
#include <string.h>

#include "core/config/shell.h"
#include "core/report/html/sections.h"

enum { MOST_MERGED = 200 };

static void add_command_and_facts(shk_pool_t *pool, const shk_run_row_t *run, shk_text_t *out) {
  const shk_value_t members = shk_record_value(pool, shk_run_row_type(), run);
  shk_value_t facts = shk_value_empty(NULL, SHK_VALUE_OBJECT);
  shk_text_t command = {0};
  SHK_EACH (word, run->command) {
    shk_text_add(&command, "%s", word == run->command.items ? "" : " ");
    shk_shell_quote(*word, &command);
  }
  shk_html_command(out, "Command", shk_pool_take(pool, &command));
  SHK_EACH (member, members) {
    if (strcmp(member->key, "command") != 0 && strcmp(member->key, "settings") != 0) {
      shk_value_append(pool, &facts, *member);
    }
  }
  shk_html_value(out, &facts);
}

static void add_run(const shk_metadata_t *metadata, shk_text_t *out) {
  shk_pool_t pool = {0};
  if (metadata->run != NULL) {
    add_command_and_facts(&pool, metadata->run, out);
  }
  if (metadata->transport != NULL) {
    const shk_value_t facts =
        shk_record_value(&pool, shk_transport_row_type(), metadata->transport);
    shk_html(out, "<h4>Transport</h4>");
    shk_html_value(out, &facts);
  }
  if (metadata->run != NULL && metadata->run->settings.kind != SHK_VALUE_NONE) {
    shk_html(out,
             "<details><summary>Settings, as resolved from flags, variables and defaults"
             "</summary>");
    shk_html_value(out, &metadata->run->settings);
    shk_html(out, "</details>\n");
  }
  shk_pool_free(&pool, out);
}

static bool has_run(const shk_metadata_t *metadata) {
  return metadata->run != NULL || metadata->transport != NULL;
}

void shk_html_repeat(const shk_result_t *result, shk_text_t *out) {
  const size_t shown = SHK_MIN(result->merged.count, (size_t)MOST_MERGED);
  if (!has_run(&result->metadata)) {
    return;
  }
  shk_html_section(out, "repeat", "How to repeat it");
  add_run(&result->metadata, out);
  const char *file = NULL;
  for (size_t i = 0; i < shown; i++) {
    const shk_metadata_t *row = &result->merged.items[i];
    if (has_run(row) && (file == NULL || strcmp(file, row->record.file) != 0)) {
      file = row->record.file;
      shk_html(out, "<h3>Merged from %s</h3>", file);
    }
    add_run(row, out);
  }
  shk_html_more(out, shown, result->merged.count, "merged records");
  shk_html(out, "</section>\n");
}
