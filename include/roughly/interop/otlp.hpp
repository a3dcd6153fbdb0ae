#pragma once
// Histograms as an OpenTelemetry metrics request, both ways. See docs/metrics.md. This header needs
// protozero, which needs exceptions.

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <protozero/exception.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "roughly/core/base/byte_span.hpp"
#include "roughly/exponential_histogram.hpp"
#include "roughly/interop/detail/otlp_reader.hpp"
#include "roughly/interop/detail/otlp_writer.hpp"
#include "roughly/interop/metric.hpp"

namespace roughly::inline ROUGHLY_NAMESPACE::interop {

/// The `Content-Type` with which to post a request to a collector's `/v1/metrics`.
inline constexpr std::string_view otlp_content_type = "application/x-protobuf";

/// An `ExportMetricsServiceRequest` that holds one histogram. Throws std::invalid_argument for an empty name,
/// a repeated attribute key, a time before 1970 or a zero threshold that covers an occupied bucket.
template <class Value, class Allocator>
[[nodiscard]] std::string to_otlp(const ExponentialHistogram<Value, Allocator>& histogram,
                                  const MetricInfo& info) {
  detail::otlp::Request request;
  request.add(histogram, info);
  return request.bytes();
}

/// The same for any range of Metric. Those that share a resource, a scope or a name are grouped under it.
template <detail::MetricRange Metrics = std::initializer_list<Metric<>>>
[[nodiscard]] std::string to_otlp(Metrics&& metrics) {
  detail::otlp::Request request;
  for (const auto& metric : metrics) {
    request.add(metric.histogram, metric.info);
  }
  return request.bytes();
}

/// Every exponential histogram in an `ExportMetricsServiceRequest` or a `MetricsData`, in order, or why the
/// bytes are refused. Metrics of other kinds, exemplars, and points that are flagged as having no value are
/// passed over. It allocates in proportion to the bytes, and `allocator` is for the histograms.
template <class Allocator = detail::DefaultAllocator, std::convertible_to<std::string_view> Text>
Result<std::vector<Metric<ExponentialHistogram<double, Allocator>>>> try_from_otlp(
    const Text& request, const Allocator& allocator = {}) {
  try {
    return detail::otlp::RequestReader<Allocator>::read(request, allocator);
  } catch (const FormatError& error) {
    return error;
  } catch (const protozero::end_of_buffer_exception&) {
    return FormatError("the data is cut short");
  } catch (const protozero::exception& error) {
    return FormatError(detail::text("the data is not a protobuf message: ", error.what()));
  }
}

/// The same, for a request that is held in any other range of bytes.
template <class Allocator = detail::DefaultAllocator>
Result<std::vector<Metric<ExponentialHistogram<double, Allocator>>>> try_from_otlp(
    ByteSpan request, const Allocator& allocator = {}) {
  return try_from_otlp(std::string_view(reinterpret_cast<const char*>(request.data()), request.size()),
                       allocator);
}

/// As try_from_otlp, but throws the FormatError.
template <class Allocator = detail::DefaultAllocator, std::convertible_to<std::string_view> Text>
[[nodiscard]] std::vector<Metric<ExponentialHistogram<double, Allocator>>> from_otlp(
    const Text& request, const Allocator& allocator = {}) {
  return try_from_otlp(request, allocator).value();
}

/// The same, for a request that is held in any other range of bytes.
template <class Allocator = detail::DefaultAllocator>
[[nodiscard]] std::vector<Metric<ExponentialHistogram<double, Allocator>>> from_otlp(
    ByteSpan request, const Allocator& allocator = {}) {
  return try_from_otlp(request, allocator).value();
}

}  // namespace roughly::inline ROUGHLY_NAMESPACE::interop
