/* One bug each for clang-tidy and cppcheck. The gate fails unless it finds both. */
#include <stdlib.h>

int planted_number(const char *text);
int planted_element(void);

int planted_number(const char *text) {
  return atoi(text);
}

int planted_element(void) {
  const int pair[2] = {1, 2};
  return pair[2];
}
