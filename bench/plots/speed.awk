# Picks the speed plot's rows from the benchmark results of the plain -O2 build.
# The first file has a label and a pattern for each row; the first result that matches is taken.
# Prints the label, the input, and then a ratio and a peer for one key and again for a batch.

NR == FNR { label[++rows] = $1; pattern[rows] = $2; next }
FNR == 1 { for (i = 1; i <= NF; ++i) column[$i] = i; next }

$column["build"] == "plain" && $column["ratio"] != "" && match($column["row"], /, (one key|batch)$/) {
  name = substr($column["row"], 1, RSTART - 1)
  call = substr($column["row"], RSTART + 2)
  peer = $column["peer"]
  sub(/, (one key|batch)$/, "", peer)
  for (row = 1; row <= rows; ++row) {
    if (name ~ pattern[row] && !((row, call) in bar)) {
      bar[row, call] = $column["ratio"] "\t" peer
      input[row] = name
      sub("^[^/]*/[^/]*/", "", input[row])
    }
  }
}

END {
  print "label\tinput\tone key\tpeer\tbatch\tpeer"
  for (row = 1; row <= rows; ++row) {
    if ((row, "one key") in bar && (row, "batch") in bar) {
      print label[row] "\t" input[row] "\t" bar[row, "one key"] "\t" bar[row, "batch"]
    } else {
      print "The results have no comparison that matches " pattern[row] "; run ./dev bench in full." >"/dev/stderr"
      incomplete = 1
    }
  }
  exit incomplete
}
