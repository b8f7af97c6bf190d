// Follows a user's source. The compiler itself then says what each parameter of the kernel is, in
// the four words that signature.cpp reads back from the PTX: kind, dtype, bytes and detail.
struct __half;
struct __nv_bfloat16;

namespace fusec {
template <class T, int Rank>
struct View;

namespace signature {

using Word = unsigned long long;
enum Kind : Word { kScalar = 1, kPointer, kView, kStruct, kConst = 8 };

/// 'b', 'i', 'u', 'f' or 'h' for bfloat16, and then the size. 0 for any other type.
template <class T, class = void>
constexpr Word kDType = 0;
template <class T>
constexpr Word kDType<const T> = kDType<T>;
template <class T>
constexpr Word kDType<volatile T> = kDType<T>;
template <class T>
constexpr Word kDType<const volatile T> = kDType<T>;
#define FUSEC_DTYPE(Type, letter, bytes)                                                           \
  template <>                                                                                      \
  constexpr Word kDType<Type> = letter << 8 | bytes;
#define FUSEC_INTEGER(Type)                                                                        \
  FUSEC_DTYPE(signed Type, 'i', sizeof(Type)) FUSEC_DTYPE(unsigned Type, 'u', sizeof(Type))
FUSEC_INTEGER(char)
FUSEC_INTEGER(short)
FUSEC_INTEGER(int)
FUSEC_INTEGER(long)
FUSEC_INTEGER(long long)
FUSEC_DTYPE(char, 'i', 1)
FUSEC_DTYPE(bool, 'b', 1)
FUSEC_DTYPE(float, 'f', 4)
FUSEC_DTYPE(double, 'f', 8)
FUSEC_DTYPE(__half, 'f', 2)
FUSEC_DTYPE(__nv_bfloat16, 'h', 2)

template <class T>
constexpr Word kConstness = 0;
template <class T>
constexpr Word kConstness<const T> = kConst;

template <class T, class = void>
constexpr Word kAlignment = 1;
template <class T>
constexpr Word kAlignment<T, decltype(void(sizeof(T)))> = alignof(T);

/// A CudaStruct's declaration has this member.
template <class T, class = void>
constexpr Word kLayout = 0;
template <class T>
constexpr Word kLayout<T, decltype(void(T::fusec_layout))> = T::fusec_layout;

struct Parameter {
  Word kind, dtype, bytes, detail;
};

template <class T, bool = __is_enum(T)>
constexpr Parameter kParameter = {kDType<T> ? kScalar : kStruct, kDType<T>, sizeof(T), kLayout<T>};
template <class T>
constexpr Parameter kParameter<T, true> = kParameter<__underlying_type(T)>;
template <class T>
constexpr Parameter kParameter<T *, false> = {kPointer | kConstness<T>, kDType<T>, 8,
                                              kAlignment<T>};
template <class T, int Rank>
constexpr Parameter kParameter<View<T, Rank>, false> = {kView | kConstness<T>, kDType<T>, sizeof(T),
                                                        Rank};

template <int Count>
struct List {
  Word count;
  Parameter parameters[Count + 1];
};

template <class Kernel>
struct Of;
template <class... Ts>
struct Of<void (*)(Ts...)> {
  static constexpr List<sizeof...(Ts)> list = {sizeof...(Ts), {kParameter<Ts>...}};
};
template <class... Ts>
struct Of<void (*)(Ts...) noexcept> : Of<void (*)(Ts...)> {};

} // namespace signature
} // namespace fusec
