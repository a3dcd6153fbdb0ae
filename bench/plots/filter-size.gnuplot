set title "The size of each filter, for a million keys"
set xlabel "Asked-for false-positive rate"
set ylabel "Bits for each key"
set logscale xy
set xrange [0.1001:1e-9]
set yrange [3:200]
set xtics ("10%%" 1e-1, "1%%" 1e-2, "0.1%%" 1e-3, "1e-4" 1e-4, "1e-5" 1e-5, "1e-6" 1e-6, "1e-7" 1e-7, "1e-8" 1e-8, "1e-9" 1e-9)
set ytics (3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200)
set terminal svg size 760, 540
set key below vertical maxrows 4
set linetype 5 linecolor "#56b4e9" linewidth 2
set linetype 6 linecolor "#d55e00" linewidth 2
set linetype 7 linecolor "#8c6d31" linewidth 2
plot for [filter = 1:7] data using 1:filter + 1 with lines linetype filter, \
  -log(x) / log(2) with lines dashtype 2 linewidth 1 linecolor "#000000" title "the least possible"
