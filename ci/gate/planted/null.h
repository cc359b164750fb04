#ifndef CI_GATE_PLANTED_NULL_H
#define CI_GATE_PLANTED_NULL_H

const int *planted_null(void);
int planted_value(void);

#endif
