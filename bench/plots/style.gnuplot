# What the plots share. Each reads its points from the file that the variable `data` names.
set terminal svg size 760, 440 font "Helvetica,Arial,sans-serif,14" background "white" noenhanced
set datafile separator tab
set border 3 linecolor "#666666"
set tics nomirror out
set grid linetype 1 linecolor "#e4e4e4"
set key Left reverse top left samplen 2 autotitle columnheader

# Okabe and Ito's colours, which colour-blind readers can tell apart.
set linetype 1 linecolor "#0072b2" linewidth 2 pointtype 7 pointsize 0.6
set linetype 2 linecolor "#e69f00" linewidth 2 pointtype 5 pointsize 0.6
set linetype 3 linecolor "#009e73" linewidth 2 pointtype 9 pointsize 0.7
set linetype 4 linecolor "#cc79a7" linewidth 2 pointtype 13 pointsize 0.7
