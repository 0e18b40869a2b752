#include <layoutcheck/ttgir/checks/obligation.h>
#include <layoutcheck/ttgir/read/ir.h>

#include <map>
#include <sstream>
#include <string>

namespace layoutcheck::ttgir {
namespace {

using OpTable = std::map<std::string, KnownOp, std::less<>>;

OpTable listOps() {
  OpTable table;
  for (const OpFamily& family :
       {controlFlowOps(), elementwiseOps(), shapeOps(), axisOps(), tileOps(), upcastOps(), dotOps(),
        scaledDotOps(), movementOps(), viewOps(), dynamicViewOps(), descriptorOps(), barrierOps(),
        tensorAccessOps(), tensorViewOps(), tensorDotOps()}) {
    for (const Obligation& obligation : family.obligations) {
      std::istringstream names{std::string(obligation.names)};
      std::string dialect;
      for (std::string name; names >> name;) {
        const std::size_t dot = name.find('.');
        if (dot != std::string::npos) dialect = name.substr(0, dot + 1);
        table[dot == std::string::npos ? dialect + name : name] = {&obligation, family.shared,
                                                                   family.takesTensorMemory};
      }
    }
  }
  return table;
}

}  // namespace

const KnownOp* findOp(std::string_view name) {
  static const OpTable kTable = listOps();
  auto found = kTable.find(name);
  if (found == kTable.end()) found = kTable.find(canonicalName(name));
  return found == kTable.end() ? nullptr : &found->second;
}

}  // namespace layoutcheck::ttgir
