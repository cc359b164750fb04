#ifndef CLI_VERSION_H
#define CLI_VERSION_H

/* Ranks of different versions do not run together, so raise it when a step's bytes change. */
#define SHK_VERSION "0.2.1"

#endif
