#ifndef CI_GATE_PLANTED_ZERO_H
#define CI_GATE_PLANTED_ZERO_H

int planted_zero(void);
int planted_share(int total);

#endif
