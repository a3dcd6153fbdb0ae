# Picks the speed plot's rows from the benchmark results of the plain -O2 build.
# The first file has a label and a pattern for each row; the first result that matches is taken.
# Prints the label, the input, the batch's peer and three ratios. That for AVX-512 is NaN if it was not run.

NR == FNR { label[++rows] = $1; pattern[rows] = $2; next }
FNR == 1 { for (i = 1; i <= NF; ++i) column[$i] = i; next }

$column["build"] == "plain" && $column["ratio"] != "" && match($column["row"], /, (one key|batch)$/) {
  name = substr($column["row"], 1, RSTART - 1)
  call = $column["level"] " " substr($column["row"], RSTART + 2)
  for (row = 1; row <= rows; ++row) {
    if (name ~ pattern[row] && !((row, call) in ratio)) {
      ratio[row, call] = $column["ratio"]
      input[row] = name
      sub("^[^/]*/[^/]*/", "", input[row])
      if (call == "avx2 batch") {
        peer[row] = $column["peer"]
        sub(/( fast32.*|, one key|, batch)$/, "", peer[row])
      }
    }
  }
}

END {
  print "label\tinput\tpeer\tone key, AVX2\tbatch, AVX2\tbatch, AVX-512"
  for (row = 1; row <= rows; ++row) {
    if ((row, "avx2 one key") in ratio && (row, "avx2 batch") in ratio) {
      wide = (row, "avx512 batch") in ratio ? ratio[row, "avx512 batch"] : "NaN"
      print label[row] "\t" input[row] "\t" peer[row] "\t" ratio[row, "avx2 one key"] "\t" ratio[row, "avx2 batch"] "\t" wide
    } else {
      print "The results have no row that matches " pattern[row] "; run ./dev bench in full." >"/dev/stderr"
      incomplete = 1
    }
  }
  exit incomplete
}
