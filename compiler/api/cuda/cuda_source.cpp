// The key of a source covers the contents of the headers that it includes from the user's folders.
// The toolkit's own go with the version of NVRTC.
#include "compiler/api/cuda/cuda_source.h"

#include "compiler/api/call.h"
#include "compiler/api/cuda/nvrtc.h"
#include "compiler/api/cuda/source_text.h"
#include "compiler/api/own/launch.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/core/counters.h"
#include "runtime/core/hash.h"

#include <filesystem>

namespace fusec::api {
namespace {

/// What the flags give for an option. NVRTC takes a value after `=` or a space, or as the next
/// flag, and that of a one-letter option directly after it.
std::vector<std::string> valuesOf(const std::vector<std::string> &flags, std::string_view brief,
                                  std::string_view full) {
  std::vector<std::string> values;
  for (size_t i = 0; i < flags.size(); ++i)
    for (const std::string_view option : {brief, full}) {
      if (!flags[i].starts_with(option))
        continue;
      const size_t value = flags[i].find_first_not_of("= ", option.size());
      if (value == std::string::npos)
        values.push_back(i + 1 < flags.size() ? flags[i + 1] : "");
      else if (value > option.size() || option.size() == 2)
        values.push_back(flags[i].substr(value));
    }
  return values;
}

/// Those of the options, and those that its flags name.
std::vector<std::string> foldersOf(const CudaOptions &options) {
  std::vector<std::string> folders = options.include_dirs;
  std::ranges::move(valuesOf(options.flags, "-I", "--include-path"), std::back_inserter(folders));
  return folders;
}

std::vector<std::string> flagsFor(const CudaOptions &options, int arch, bool debug) {
  std::vector<std::string> flags = options.flags;
  if (valuesOf(flags, "-arch", "--gpu-architecture").empty())
    flags.push_back(fmt::format("--gpu-architecture=compute_{}", nvrtcArchFor(arch)));
  if (valuesOf(flags, "-std", "--std").empty())
    flags.emplace_back("--std=c++17");
  if (const auto beside = std::filesystem::path(options.path).parent_path(); !beside.empty())
    flags.push_back("-I" + beside.string());
  for (const std::string &folder : options.include_dirs)
    flags.push_back("-I" + folder);
  for (const auto &[macro, value] : options.defines)
    flags.push_back(fmt::format("-D{}={}", macro, value));
  if (debug)
    flags.insert(flags.end(), {"-lineinfo", "-DFUSEC_DEBUG=1"});
  return flags;
}

void nameParameters(Signature &signature, const std::string &kernel, std::string_view text) {
  const std::string plain = kernel.substr(0, kernel.find('<'));
  for (const KernelDeclaration &found : kernelsIn(text))
    if (found.name == plain && found.parameters.size() == signature.size())
      for (size_t i = 0; i < signature.size(); ++i)
        signature[i].name = found.parameters[i];
}

} // namespace

bool isPtx(std::string_view source) {
  const std::vector<std::string_view> tokens = tokensOf(source.substr(0, 1 << 12));
  return tokens.size() > 1 && tokens[0] == "." && tokens[1] == "version";
}

CudaSource::CudaSource(std::string text, std::string name, CudaOptions options)
    : text(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : std::move(text)),
      name(std::move(name)), options(std::move(options)), number(GridCall::newKernelNumber()),
      isPtx_(isPtx(this->text)) {}

bool CudaSource::canCompile(int arch) const { return isPtx_ || hasNvrtc(arch); }

const CudaSource::Code &CudaSource::codeFor(int arch, bool debug) const {
  const std::lock_guard lock(mutex_);
  const std::pair key(arch, debug);
  auto found = codes_.find(key);
  if (found == codes_.end()) {
    Code code = isPtx_ ? Code{std::make_shared<rt::Kernel>(
                                  rt::Kernel{name, rt::hashHex(name + '\0' + text), text}),
                              signatureOfEntry(text, name)}
                       : compile(arch, debug);
    applyWrites(code.signature);
    found = codes_.emplace(key, std::move(code)).first;
  }
  return found->second;
}

CudaSource::Code CudaSource::compile(int arch, bool debug) const {
  std::string whole;
  for (const CudaStruct &type : options.structs)
    whole += type.declaration();
  whole += "#line 1\n" + text + signatureRequest(name);
  const std::vector<std::string> flags = flagsFor(options, arch, debug);
  const Included included = headersOf(text, options.path, foldersOf(options));

  Key facts;
  facts << nvrtcVersion(arch) << whole << options.path << flags;
  for (const Header &header : shippedHeaders())
    facts << std::string_view(header.text);
  for (const auto &[path, contents] : included.files)
    facts << path << contents;
  std::string key = rt::hashHex(facts.bytes());

  const bool isKeyed = included.isComplete && valuesOf(flags, "-include", "--pre-include").empty();
  Code code{isKeyed ? rt::findKernel(key) : nullptr};
  if (!code.kernel) {
    auto [symbol, ptx] = compileWithNvrtc(whole, options.path, name, flags, arch);
    if (!isKeyed)
      key = rt::hashHex(symbol + ptx);
    code.kernel = std::make_shared<rt::Kernel>(rt::Kernel{symbol, key, ptx});
    ++rt::counters().kernelsCompiled;
    if (isKeyed)
      rt::storeKernel(code.kernel);
  }
  code.signature = requestedSignature(code.kernel->code);
  for (const auto &file : included.files)
    nameParameters(code.signature, name, file.second);
  nameParameters(code.signature, name, text);
  return code;
}

void CudaSource::applyWrites(Signature &signature) const {
  if (!options.writes)
    return;
  std::vector<std::string> unmatched = *options.writes;
  for (size_t i = 0; i < signature.size(); ++i)
    signature[i].written = std::erase_if(unmatched, [&](const std::string &given) {
                             return given == signature[i].name || given == std::to_string(i);
                           }) > 0;
  if (!unmatched.empty())
    fail("`writes` names '{}', but {} has no such parameter.", unmatched.front(), name);
}

} // namespace fusec::api
