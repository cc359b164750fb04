/* The page's style sheet and script, put here by the build, with their SHA-256 in base64. */
#ifndef CORE_REPORT_HTML_ASSETS_H
#define CORE_REPORT_HTML_ASSETS_H

extern const char shk_html_style[];
extern const char shk_html_style_hash[];
extern const char shk_html_script[];
extern const char shk_html_script_hash[];

#endif
