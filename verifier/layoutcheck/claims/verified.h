// A plan that the verifier has proved. Planners are not trusted, so emitters take nothing else.
//
//   std::string emit(const Verified<MatmulPlan>& plan);  // cannot be called with a bare plan
#pragma once

#include <utility>

namespace layoutcheck {

namespace claims {
struct Certifier;
}

template <class Plan>
class Verified {
 public:
  const Plan& operator*() const { return plan_; }
  const Plan* operator->() const { return &plan_; }

 private:
  friend struct claims::Certifier;
  explicit Verified(Plan plan) : plan_(std::move(plan)) {}

  Plan plan_;
};

}  // namespace layoutcheck
