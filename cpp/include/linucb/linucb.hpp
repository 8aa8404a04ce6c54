// LinUCB for linear bandits. Bad input throws std::invalid_argument and changes nothing.
// `const` calls on one object may run at once; any other call needs the object to itself.
#pragma once

#include "linucb/arm_set.hpp"
#include "linucb/bandit.hpp"
#include "linucb/contextual_bandit.hpp"
#include "linucb/crossed.hpp"
#include "linucb/disjoint_lin_ts.hpp"
#include "linucb/disjoint_lin_ucb.hpp"
#include "linucb/hybrid_lin_ucb.hpp"
#include "linucb/lin_ts.hpp"
#include "linucb/lin_ucb.hpp"
#include "linucb/replay.hpp"
#include "linucb/runtime.hpp"
#include "linucb/simulate.hpp"
#include "linucb/vector_lin_ucb.hpp"
