// The only way to make a Verified<Plan>. Call it at the end of a plan's proof, in this room.
#pragma once

#include <layoutcheck/claims/verified.h>

namespace layoutcheck::claims {

struct Certifier {
  template <class Plan>
  static Verified<Plan> certify(Plan plan) {
    return Verified<Plan>(std::move(plan));
  }
};

}  // namespace layoutcheck::claims
