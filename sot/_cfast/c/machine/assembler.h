/* What `assembler.c` offers to the quick paths of `quick_paths.c`.
 *
 * Every result is stored in its slot at once, so the processor's registers are only a cache. A quick
 * path may therefore give up at any point before its first effect: the step's function then reads
 * the slots, does all of the work, and the cache is loaded again. */
#ifndef SOT_ASSEMBLER_H
#define SOT_ASSEMBLER_H

#include "steps.h"
#include "x86.h"

/* These hold the same for a whole run. RAX, RCX, RDX and the first two vectors are for any use. */
enum { SLOTS = RBX, RUN = R12, FUEL = R13, CELLS = R14, MISSING = R15 };
#define IN_RUN(field) at(RUN, offsetof(Run, field))

typedef struct Assembler Assembler;

Text *sot_text(Assembler *);
bool sot_is_constant(const Assembler *, int slot, i64 *value);

/* Where a slot can be read: in a register if it is cached, and else in memory. */
Operand sot_place(Assembler *, int slot, bool is_real);
/* A register that has the slot's value, and must not be changed. */
int sot_cached(Assembler *, int slot, bool is_real);
/* A register for a result, which `sot_give` then stores. */
int sot_fresh(Assembler *, bool is_real);
void sot_give(Assembler *, int slot, int reg, bool is_real);
/* A call changes the registers. */
void sot_forget_registers(Assembler *);

void sot_jump_if(Assembler *, int condition);    /* to the step's label */
void sot_give_up_if(Assembler *, int condition); /* to the step's function */

/* Gives whether the step has one. If not, it has written nothing. */
bool sot_quick_path(Assembler *, const SotStep *);

#endif
