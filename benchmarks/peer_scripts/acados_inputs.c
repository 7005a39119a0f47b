/* Set the state and every stage's reference at once, since each call from Python costs 5 us. */
#include "acados_inputs.h"

int custom_update_init_function(quad_solver_capsule *capsule) { return 0; }

int custom_update_terminate_function(quad_solver_capsule *capsule) { return 0; }

/* `data` is the state, then QUAD_NY numbers for each stage; the last reads only its state. */
int custom_update_function(quad_solver_capsule *capsule, double *data, int data_len) {
    ocp_nlp_config *config = capsule->nlp_config;
    ocp_nlp_dims *dims = capsule->nlp_dims;
    ocp_nlp_in *in = capsule->nlp_in;
    ocp_nlp_constraints_model_set(config, dims, in, 0, "lbx", data);
    ocp_nlp_constraints_model_set(config, dims, in, 0, "ubx", data);
    for (int stage = 0; stage <= QUAD_N; stage++)
        ocp_nlp_cost_model_set(config, dims, in, stage, "yref", data + QUAD_NX + stage * QUAD_NY);
    return 0;
}
