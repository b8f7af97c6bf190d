// Parses text, and refuses what is good MLIR but no program of ours.

#include "compiler/pipeline/parse.h"

#include "compiler/pipeline/limits.h"
#include "dialects/fuse/ops.h"
#include "runtime/core/errors.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace fusec::compiler {
namespace {

using mlir::func::FuncOp;

constexpr int kMaxAffineCharacters = 4096;

/// MLIR's parser recurses, so text nested deeply enough would overflow the stack. In an affine map
/// it does so at each operator.
void checkNesting(llvm::StringRef contents, const std::string &path) {
  int depth = 0, number = 0, affineDepth = INT_MAX, affineLength = 0;
  for (llvm::StringRef line : llvm::split(contents, '\n')) {
    ++number;
    char previous = 0;
    for (llvm::StringRef rest = line.split("//").first; !rest.empty(); rest = rest.drop_front()) {
      char c = rest.front();
      if ((rest.starts_with("affine_map") || rest.starts_with("affine_set")) &&
          affineDepth == INT_MAX)
        std::tie(affineDepth, affineLength) = std::pair(depth, 0);
      if (depth > affineDepth && ++affineLength > kMaxAffineCharacters)
        rt::usageError("{}:{}: an affine map has more than {} characters.", path, number,
                       kMaxAffineCharacters);
      bool closes = llvm::StringRef(")]}>").contains(c) && !(c == '>' && previous == '-');
      depth = std::max(0, depth + llvm::StringRef("([{<").contains(c) - closes);
      if (depth > kMaxNesting)
        rt::usageError("{}:{}: brackets are nested more than {} deep.", path, number, kMaxNesting);
      if (closes && depth <= affineDepth)
        affineDepth = INT_MAX;
      previous = c;
    }
  }
}

/// Takes the next name, string or single character from `rest`, past spaces and comments.
llvm::StringRef takeToken(llvm::StringRef &rest) {
  for (rest = rest.ltrim(); rest.starts_with("//"); rest = rest.ltrim())
    rest = rest.substr(rest.find_first_of("\r\n"));
  size_t size = 1;
  if (rest.starts_with('"')) {
    while (size < rest.size() && rest[size] != '"')
      size += rest[size] == '\\' ? 2 : 1;
    ++size;
  } else {
    auto inName = [](char c) { return llvm::isAlnum(c) || llvm::StringRef("_.$%@#!").contains(c); };
    size = std::max(size, rest.take_while(inName).size());
  }
  llvm::StringRef token = rest.take_front(size);
  rest = rest.substr(size);
  return token;
}

/// MLIR's parser asks for the width of T in `array<T: ...>`, and crashes if T has none.
void checkDenseArrays(llvm::StringRef contents, const std::string &path) {
  const llvm::Regex plainType("^([su]?i|b?f)[1-9][0-9]*$");
  for (llvm::StringRef rest = contents; !rest.empty();) {
    if (takeToken(rest) != "array" || takeToken(rest) != "<")
      continue;
    llvm::StringRef type = takeToken(rest);
    if (!plainType.match(type))
      rt::usageError("{}:{}: array<...> holds integers or floats, such as i64 or f32, not '{}'.",
                     path, contents.drop_back(rest.size()).count('\n') + 1, type.str());
  }
}

FuncOp findEntry(mlir::ModuleOp module, const Text &text) {
  auto functions = llvm::to_vector(module.getOps<FuncOp>());
  if (functions.empty())
    rt::usageError("{}: there is no func.func to compile.", text.path);
  if (text.entry.empty() && functions.size() == 1)
    return functions.front();
  if (auto entry = module.lookupSymbol<FuncOp>(text.entry.empty() ? "main" : text.entry))
    return entry;
  std::string names =
      llvm::join(llvm::map_range(functions, [](FuncOp f) { return f.getName(); }), ", ");
  if (text.entry.empty())
    rt::usageError("{}: there are several functions ({}). Name the entry.", text.path, names);
  rt::usageError("{}: there is no function '{}'. It has: {}.", text.path, text.entry, names);
}

mlir::LogicalResult checkEntry(FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return function.emitOpError("must have a body of one block");
  for (mlir::Type type :
       llvm::concat<const mlir::Type>(function.getArgumentTypes(), function.getResultTypes()))
    if (!fuse::isArrayType(type))
      return function.emitOpError("takes or gives ")
             << type << ", which is not a ranked tensor or a scalar of one of fusec's dtypes";
  for (mlir::Operation &op : function.front())
    if (llvm::isa<fuse::FusionOp>(op) ||
        (!llvm::isa<fuse::FuseDialect>(op.getDialect()) && !llvm::isa<mlir::func::ReturnOp>(op)))
      return op.emitOpError("is not one of the array ops that a program is written in");
  return mlir::success();
}

} // namespace

mlir::OwningOpRef<mlir::ModuleOp> parse(Workspace &workspace, const Text &text) {
  llvm::StringRef contents = text.contents;
  if (contents.starts_with("\xff\xfe") || contents.starts_with("\xfe\xff"))
    rt::usageError("{}: the text is UTF-16. Save it as UTF-8.", text.path);
  contents.consume_front("\xef\xbb\xbf");
  if (const size_t ops = contents.count("fuse."); ops > kMaxOps)
    rt::usageError("{}: it has about {} ops, and the limit is {}. Write its repeats as a loop.",
                   text.path, ops, kMaxOps);
  checkNesting(contents, text.path);
  checkDenseArrays(contents, text.path);
  workspace.sources().AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(contents, text.path),
                                         {});
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(workspace.sources(), &workspace.context());
  workspace.check(mlir::success(!!module), ErrorKind::Usage);

  FuncOp entry = findEntry(*module, text);
  workspace.check(checkEntry(entry), ErrorKind::Usage);
  mlir::OwningOpRef<mlir::ModuleOp> alone = mlir::ModuleOp::create(module->getLoc());
  entry->moveBefore(alone->getBody(), alone->end());
  return alone;
}

Signature signatureOf(const Text &text) {
  Workspace workspace;
  mlir::OwningOpRef<mlir::ModuleOp> module = parse(workspace, text);
  auto function = llvm::cast<FuncOp>(module->front());
  Signature signature{function.getName().str()};
  for (mlir::Value argument : function.getArguments()) {
    Shape shape = fuse::shapeOf(argument).vec();
    llvm::replace(shape, mlir::ShapedType::kDynamic, int64_t{-1});
    signature.arguments.push_back({fuse::dtypeOf(argument), shape, fuse::isScalar(argument)});
  }
  return signature;
}

} // namespace fusec::compiler
