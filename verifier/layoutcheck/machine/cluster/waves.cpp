#include <layoutcheck/machine/cluster/waves.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

LaneMask performForWave(const Step& step) {
  switch (step.instruction.action) {
    case Action::Gather: gatherFromLanes(step); break;
    case Action::FirstLane: readFirstLane(step); break;
    case Action::Scatter: scatterToLanes(step); break;
    case Action::Vote: voteInWave(step); break;
    case Action::WaveReduce: reduceInWave(step); break;
    case Action::Regroup: regroupElements(step); break;
    case Action::Agreed: keepIfAgreed(step); break;
    case Action::LaneScales: checkLaneScales(step); break;

    case Action::WaveLoad: loadForWave(step); break;
    case Action::WaveStore: storeForWave(step); break;
    case Action::RequireWithin: requireWithin(step); break;
    case Action::BufferAddress: locateInBuffer(step); break;
    case Action::WaveCopy: copyForWave(step); break;
    case Action::TileCopy: copyTile(step); break;

    case Action::AsyncMark: step.warp.wave.marks.push_back(step.warp.knowledge.seal()); break;
    case Action::Wait: waitForCount(step); break;
    case Action::WaveMeet: meetInWave(step); break;
    case Action::WaveFence: fenceWave(step); break;
    case Action::Signal: signalBarrier(step); break;
    default: return awaitSignals(step);
  }
  return 0;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
