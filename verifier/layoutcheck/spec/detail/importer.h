// Finds the files that `import` names, and keeps each one once.
#pragma once

#include <layoutcheck/spec/detail/builtins.h>

#include <filesystem>
#include <map>
#include <mutex>

namespace layoutcheck::spec {

class ModuleFile;

class Importer {
 public:
  Importer(std::vector<std::filesystem::path> roots, const ProofOptions& proof);
  ~Importer();

  /// What one name of an import statement in `folder` stands for. Throws Error.
  Value import(const Import& import, const std::filesystem::path& folder);
  /// The file of an import's module, or null.
  ModuleFile* fileOf(const Import& import, const std::filesystem::path& folder);

  const ProofOptions& proof() const { return proof_; }
  /// Modules are read as their names are needed, which can be on any thread.
  std::recursive_mutex& mutex() { return mutex_; }

 private:
  /// A dotted name, and the folders that it is relative to.
  struct Place {
    std::string name;
    std::vector<std::filesystem::path> roots;
    bool absolute = true;
  };

  Place placeOf(const Import& import, const std::filesystem::path& folder) const;
  ModuleFile* fileAt(const Place& place);
  bool exists(const Place& place);
  Value moduleAt(const Place& place);
  Value memberAt(const Place& place, std::string_view name);

  std::vector<std::filesystem::path> roots_;
  ProofOptions proof_;
  std::recursive_mutex mutex_;
  std::map<std::filesystem::path, std::unique_ptr<ModuleFile>> files_;
};

/// Whether a list can be reached from it.
bool holdsList(const Value& value);

}  // namespace layoutcheck::spec
