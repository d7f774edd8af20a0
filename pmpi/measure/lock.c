#include "pmpi/measure/lock.h"

pthread_mutex_t measure_mutex = PTHREAD_MUTEX_INITIALIZER;
