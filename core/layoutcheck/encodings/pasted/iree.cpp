// Along each axis, an index has the digits subgroup, batch, outer, thread and element, the last
// fastest. A thread's slots run through the batches, then the outers, then the elements, of all
// axes.
#include <layoutcheck/encodings/pasted.h>

#include <layoutcheck/encodings/cute/tree.h>
#include <layoutcheck/encodings/detail/fields.h>

#include <algorithm>

namespace layoutcheck {

bool isIreeLayout(std::string_view text) { return text.find("nested_layout") != text.npos; }

AnyLayout parseIree(std::string_view text, std::optional<int> lanes) {
  constexpr std::string_view kName = "nested_layout";
  encodings::Scanner scanner(text, "<iree>");
  if (!isIreeLayout(text)) scanner.failExpecting("#iree_vector_ext.nested_layout");
  const std::size_t start = text.find(kName);
  scanner.moveTo(start + kName.size());
  scanner.expect('<');
  encodings::Fields fields(scanner, '>', kName,
                           "subgroup_tile batch_tile outer_tile thread_tile element_tile "
                           "subgroup_strides thread_strides");
  scanner.expectEnd();
  std::vector<PerDim> lists;
  for (const char* name : {"subgroup_tile", "batch_tile", "outer_tile", "thread_tile",
                           "element_tile", "subgroup_strides", "thread_strides"}) {
    const PerDim& list = lists.emplace_back(fields.list(name));
    if (list.empty() || list.size() != lists[0].size() ||
        std::ranges::min(list) < (lists.size() <= 5 ? 1 : 0))
      scanner.failAt(start, std::string(name) + " needs a positive number for each axis");
  }
  fields.finish();
  enum { kSubgroup, kBatch, kOuter, kThread, kElement, kSubgroupStrides, kThreadStrides };
  Shape shape(lists[0].size(), 1);
  std::int64_t subgroups = 1, threads = 1, slots = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (int level = kSubgroup; level <= kElement; ++level)
      shape[axis] = cute::times(shape[axis], lists[level][axis]);
    for (const int level : {kBatch, kOuter, kElement})
      slots = cute::times(slots, lists[level][axis]);
    subgroups =
        std::max(subgroups, cute::times(lists[kSubgroup][axis], lists[kSubgroupStrides][axis]));
    threads = std::max(threads, cute::times(lists[kThread][axis], lists[kThreadStrides][axis]));
  }
  const int width = lanes.value_or(threads > 32 ? 64 : 32);
  if (threads > width)
    scanner.failAt(start, "its threads do not fit in a subgroup of " + std::to_string(width));

  const auto element = [&](std::int64_t thread, std::int64_t slot) {
    std::vector<Coordinates> digits(kElement + 1, Coordinates(shape.size()));
    for (const int level : {kElement, kOuter, kBatch})
      for (std::size_t axis = shape.size(); axis-- > 0; slot /= lists[level][axis])
        digits[level][axis] = slot % lists[level][axis];
    Coordinates point(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (const std::int64_t stride = lists[kSubgroupStrides][axis])
        digits[kSubgroup][axis] = thread / width / stride % lists[kSubgroup][axis];
      if (const std::int64_t stride = lists[kThreadStrides][axis])
        digits[kThread][axis] = thread % width / stride % lists[kThread][axis];
      for (int level = kSubgroup; level <= kElement; ++level)
        point[axis] = point[axis] * lists[level][axis] + digits[level][axis];
    }
    return point;
  };
  return AnyLayout(FragmentTable(cute::times(subgroups, width), slots, width, element, shape));
}

}  // namespace layoutcheck
