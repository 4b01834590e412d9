---@type vim.lsp.Config
return {
  cmd = require('lane.executable').cmd,
  filetypes = { 'lane' },
  root_markers = { '.git', '.hg', '.jj' },
  commands = {
    ['lane.run'] = require('lane.results').execute,
    ['lane.verify'] = require('lane.results').execute,
  },
  handlers = {
    ['window/showDocument'] = function(_, params)
      require('lane.generated').show(params.uri)
      return { success = true }
    end,
  },
  -- One server sees every open buffer, since an import can cross projects. `lane.workspace` tells it of each root.
  reuse_client = function(client, config)
    return client.name == config.name
  end,
}
