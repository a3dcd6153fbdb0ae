set title "Error of the distinct counters at their default sizes (dashed: standard_error())"
set xlabel "Distinct keys"
set ylabel "Root-mean-square relative error"
set logscale x
set xrange [10:3.2e6]
set yrange [0:1.15]
set xtics ("10" 10, "100" 100, "1,000" 1e3, "10,000" 1e4, "100,000" 1e5, "1,000,000" 1e6)
set format y "%.1f%%"
set key at graph 0.02, graph 0.5
plot for [counter = 2:4] data using 1:(100 * column(counter)) with lines linetype counter - 1 \
    title columnheader(counter), \
  for [counter = 2:4] data using 1:(100 * column(counter + 3)) with lines linetype counter - 1 \
    dashtype 2 linewidth 1 notitle
