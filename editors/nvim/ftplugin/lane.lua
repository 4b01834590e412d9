if vim.b.did_ftplugin then
  return
end
vim.b.did_ftplugin = true

vim.bo.commentstring = '// %s'
vim.bo.comments = '://'
vim.bo.expandtab = true
vim.bo.shiftwidth = 4
vim.bo.softtabstop = -1
vim.opt_local.formatoptions:remove('t')
vim.opt_local.formatoptions:append('croql')

vim.api.nvim_buf_create_user_command(0, 'Lane', function(call)
  require('lane.commands').start(call.args)
end, {
  nargs = 1,
  complete = function(typed)
    return require('lane.commands').complete(typed)
  end,
  desc = 'Lower, run, verify or draw this buffer',
})

vim.b.undo_ftplugin = 'setlocal commentstring< comments< expandtab< shiftwidth< softtabstop< formatoptions<'
  .. ' | silent! delcommand -buffer Lane'
