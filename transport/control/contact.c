#include "transport/control/contact.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"

static bool parse_port(const char *text, size_t length, uint16_t *port) {
  if (length == 0 || length > 5 || strspn(text, "0123456789") != length) {
    return false;
  }
  const unsigned long number = strtoul(text, NULL, 10);
  *port = (uint16_t)number;
  return number >= 1 && number <= UINT16_MAX;
}

shk_status_t shk_contact_set_address(shk_contact_t *contact, const char *text, shk_error_t *error) {
  const char *colon = strrchr(text, ':');
  size_t length = colon == NULL ? 0 : (size_t)(colon - text);
  const bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
  const char *host = bracketed ? text + 1 : text;
  length -= bracketed ? 2 : 0;
  if (length == 0 || length >= SHK_HOST_NAME_SIZE || strspn(host, SHK_HOST_CHARACTERS) < length ||
      (!bracketed && memchr(host, ':', length) != NULL) ||
      !parse_port(colon + 1, strlen(colon + 1), &contact->port)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "'%.100s' is not HOST:PORT with a port from 1 to 65535, such as node01:7373",
                    text);
  }
  shk_format(contact->hosts, sizeof contact->hosts, "%.*s", (int)length, host);
  return SHK_OK;
}

void shk_contact_describe_hosts(const shk_contact_t *contact, char *text, size_t size) {
  static const char separators[] = "," SHK_TIER_SEPARATOR;
  text[0] = '\0';
  const char *at = contact->hosts;
  for (at += strspn(at, separators); *at != '\0'; at += strspn(at, separators)) {
    const size_t length = strcspn(at, separators);
    shk_format_append(text, size, "%s%.*s", text[0] == '\0' ? "" : ",", (int)length, at);
    at += length;
  }
}

void shk_contact_format(const shk_contact_t *contact, char *text, size_t size) {
  shk_format(text, size, "%s/%u/%s", contact->token.text, contact->port, contact->hosts);
}

shk_status_t shk_contact_parse(const char *text, shk_contact_t *out, shk_error_t *error) {
  *out = (shk_contact_t){0};
  const size_t token_length = strspn(text, "0123456789abcdef");
  const char *port = text[token_length] == '/' ? text + token_length + 1 : "";
  const size_t port_length = strcspn(port, "/");
  const char *hosts = port[port_length] == '/' ? port + port_length + 1 : "";
  if (!parse_port(port, port_length, &out->port) || *hosts == '\0' ||
      hosts[strspn(hosts, SHK_HOST_CHARACTERS "," SHK_TIER_SEPARATOR)] != '\0' ||
      !shk_copy_text(out->hosts, sizeof out->hosts, hosts)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the coordinator's contact address is malformed");
  }
  return shk_token_parse(text, token_length, &out->token, error);
}
