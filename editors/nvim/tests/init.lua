-- All that a user's configuration needs is the plugin on 'runtimepath'.
local tests = vim.fs.dirname(debug.getinfo(1, 'S').source:sub(2))
vim.opt.runtimepath:prepend(vim.fs.dirname(tests))

package.path = tests .. '/?.lua;' .. package.path
vim.o.swapfile = false
