/* A timer that a program cannot notice: it uses no signal and no Python thread. */
#ifndef SOT_ALARM_H
#define SOT_ALARM_H

/* Have `ring` called once, with the GIL, after a few milliseconds. Call both with the GIL. */
void sot_alarm_set(void (*ring)(void));
/* Cancel it and end its thread, which must be done before a fork and before Python exits. */
void sot_alarm_stop(void);
/* Says where to keep the identity of its thread, or 0 while there is none. */
void sot_alarm_introduce(unsigned long *identity);

#endif
