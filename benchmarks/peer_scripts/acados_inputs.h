/* The three hooks that acados asks of a custom update. */
#include "acados_solver_quad.h"

int custom_update_init_function(quad_solver_capsule *capsule);
int custom_update_function(quad_solver_capsule *capsule, double *data, int data_len);
int custom_update_terminate_function(quad_solver_capsule *capsule);
