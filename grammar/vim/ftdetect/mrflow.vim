autocmd BufNewFile,BufRead *.mr setfiletype mrflow
