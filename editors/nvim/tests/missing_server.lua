-- Without `lane`, opening a file says what to do, once.
local t = require('helpers')

vim.env.PATH = vim.fn.getcwd()
local warnings = t.collect_notices()

t.open('a.lane', 'package a')
t.open('b.lane', 'package b')
t.equal(#warnings, 1)
t.contains(warnings[1], '`lane` was not found')
t.contains(t.health(), '`lane` was not found')
